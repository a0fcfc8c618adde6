package logbook

import (
	"regexp"
	"strings"
)

// This file holds what is known about the words, nearly all English, in headers and
// cells. A name is only ever a hint: roles.go weighs it against the column's cells.

func whole(alternatives string) *regexp.Regexp {
	return regexp.MustCompile(`^(?:` + alternatives + `)$`)
}

func word(alternatives string) *regexp.Regexp {
	return regexp.MustCompile(`(?:^| )(?:` + alternatives + `)s?\d*(?: |$)`)
}

// The cells of a status column.
var (
	workedWord     = whole(`ok|okay|good|pass(ed)?|success(ful)?|succeeded|valid|feasible|complete(d)?|done|finished|terminated|correct|met|fits|routed|✓|✔|✅`)
	unfinishedWord = whole(`pruned|running|waiting|pending|queued|paused|stopped|planned|todo|tbd|in progress|not run|not started|skipped|cancell?ed|\?+`)
	failedWord     = regexp.MustCompile(`fail|error|invalid|infeasible|time ?out|timed out|crash|abort|killed|exception|unroutable|out of memory|violat|^(oom|err|dnf|bad|ng|✗|✘|❌)$`)
)

// Names, as spaced writes them.
var (
	statusName = whole(`(is |was )?((build|run|synth|synthesis|sim|job|trial|compile|route|design) )?` +
		`(valid|validity|feasible|feasibility|ok|success|successful|succeeded|pass|passed|pass fail|status|state|result|outcome|fits|routed|works|correct)` +
		`|timing (met|ok)|(meets|met) timing|gültig|valide|v[aá]lido`)
	failureName = whole(`(is |has )?((build|run|synth|synthesis|sim|compile|route) )?` +
		`(fail|failed|failure|invalid|infeasible|error|crashed|timed out|oom)( (message|msg|reason|type))?`)
	neutralName  = word(`status|state|result|outcome`)
	exitCodeName = whole(`(exit|return|ret|error) ?code|exit status|rc`)

	// positiveName is a quantity that a working design cannot have none of.
	positiveName = word(`time|runtime|latency|cycle|delay|area|power|energy|perf|performance|throughput|fmax|gflop|second|ms|ns|us|edp|ipc|fps`)
	resultName   = word(`area|power|energy|latency|delay|cycle|time|timing|runtime|duration|elapsed|throughput|perf|performance|speedup|` +
		`util|utilization|utilisation|usage|used|lut|ff|dsp|bram|uram|alm|alut|slice|fmax|slack|wns|tns|[gtm]?flop|[gt]op|fps|ipc|cpi|edp|mpki|miss|misses|hit|stall|` +
		`error|err|loss|accuracy|acc|score|cost|efficiency|occupancy|leakage|wirelength|congestion|violation|drc|temperature|` +
		`measured|achieved|actual|predicted|chance|result|output|metric|objective|std|stddev|mean|bottleneck|mm|mw|watt`)
	// recordName says when, where or by whom a design was tried.
	recordName = whole(`(design|run|trial|job|config|configuration|experiment|exp|sample|test|row|point|build|eval|case) ?(id|no|nr|num|number|index|idx|name|label|tag|hash)` +
		`|id|no|nr|name|uuid|run|trial|job|experiment|study|sweep|campaign|(random |rng )?seed|rep|repeat|repetition|replicate|attempt` +
		`|(.* )?(timestamp|date|datetime)( .*)?|(start|end)(ed)? (time|at)|(created|updated|finished)( at)?` +
		`|notes?|comments?|remarks?|description|author|user|owner|engineer|who|host|hostname|pid|node ip|path|logdir|log ?file|dir|commit|sha` +
		`|done|should checkpoint|(training iteration|.* since restore)`)
	// counterName may count the rows, or be a parameter, as the rank of a memory is.
	counterName = whole(`|num|number|index|idx|label|tag|hash|row|sample|iteration|iter|generation|rank|round|step`)
	contextName = whole(`(gpu|device|board|platform|app|application|workload|benchmark|suite|program|trace|kernel|network|model|dataset|corner)( name)?|problem size`)
	// sureContextName leaves out the names that a parameter may have too.
	sureContextName = whole(`(gpu|device|app|application|workload|benchmark|dataset)( name)?`)
)

var (
	camelHump = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)
	digit     = regexp.MustCompile(`\d`)
	nonWord   = regexp.MustCompile(`[^\pL\d]+`)
	date      = regexp.MustCompile(`^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](19|20)?\d\d)([ T_,]|$)|^\d\d?:\d\d:\d\d`)
)

// spaced writes a name as lower-case words: "totalLUTs (%)" is "total luts".
func spaced(name string) string {
	return strings.TrimSpace(strings.ToLower(nonWord.ReplaceAllString(camelHump.ReplaceAllString(name, "$1 $2"), " ")))
}

// ladders order words. A parameter is ordered if one ladder has all its levels.
var ladders = [][]string{
	{"false", "true"},
	strings.Split("off,disabled,none,no,min,minimum,minimal,lowest,very low,lo,low,light,med,mid,medium,moderate,normal,standard,hi,high,heavy,aggressive,very high,highest,extreme,ultra,max,maximum,full", ","),
	strings.Split("none,nano,micro,xxs,xs,tiny,mini,s,small,base,m,med,medium,l,big,large,xl,xlarge,x-large,extra large,xxl,huge", ","),
	strings.Split("slowest,slow,typical,normal,medium,fast,faster,fastest", ","),
	strings.Split("off,disable,disabled,none,no,never,partial,half,sometimes,on,enable,enabled,yes,full,complete,all,always", ","),
	{"half", "single", "float", "double", "triple", "quad"},
	{"single", "dual", "triple", "quad", "octa"},
	{"shallow", "narrow", "short", "medium", "long", "wide", "deep"},
}

// endless are the words that stand above every number of a parameter.
var endless = whole(`\+?inf|infinity|infinite|∞|unlimited|unbounded|max|full|all|complete`)
