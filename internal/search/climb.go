package search

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/burnish-rl/burnish/target"
)

const (
	anySeed = "0"
	// seedRange keeps seeds short in recipes, and hardly ever repeats one.
	seedRange = 9999
	// priorTrials is the weight of the target's order, in trials.
	priorTrials = 12
	// A site rests when no move is likelier than this to gain there.
	worthwhile = 0.002
)

// kind is a move but for its site.
type kind struct{ name, arg string }

// dropping is the kind of trial that takes a move out of a list.
var dropping = kind{}

// record is how often a kind has gained, at all sites.
type record struct{ prior, tries, wins float64 }

func (r *record) chance() float64 { return (r.prior*priorTrials + r.wins) / (priorTrials + r.tries) }

// slope is one site's search.
type slope struct {
	site  string
	kinds []kind
	// moves is the best list, and change is what it does to the cost.
	moves  []target.Move
	change float64
	// misses counts each kind's trials here since it last gained, and fresh holds those tried on this very list.
	misses map[kind]int
	fresh  map[kind]bool
	// favour is the guide's factor on the chance of each kind that it knows.
	favour map[kind]float64
	// next holds moves that gained beside a better one, to be tried on top of it.
	next []target.Move
}

// attempt is a list of moves for one site.
type attempt struct {
	*slope
	kind kind
	// added is the end of list that is new, if the rest is the site's best list.
	list, added []target.Move
	cost        float64
}

// climber is a stochastic hill climb at every site, which learns across sites what gains.
type climber struct {
	*stager
	// base is the state without the sites' lists, and prefix leads to it.
	base    target.State
	prefix  Path
	slopes  []*slope
	records map[kind]*record
	random  *rand.Rand
}

func (s *stager) climb(stage Stage) Stop {
	if _, stop := s.room(stage); stop != "" {
		return stop
	}
	c := &climber{stager: s, records: map[kind]*record{dropping: {prior: 0.03}}, random: rand.New(rand.NewPCG(s.Plan.Seed, uint64(len(s.checkpoints))))}
	trials := s.trials(stage, s.at)
	c.prepare(trials)
	steering := c.steer(slices.Concat(trials...))
	if steering == nil {
		c.consult(slices.Concat(trials...))
	}
	costs := s.screen(c.base, [][]target.Move{nil, c.all()}, 2)
	if costs == nil || math.IsInf(costs[0], 0) {
		return s.cutShort()
	}
	s.anchor(costs[1])
	defer func() {
		s.at, s.path = c.base, c.prefix
		s.adopt(c.all(), s.estimate)
	}()
	for c.resume(costs[0]); ; {
		evals, stop := s.room(stage)
		if stop != "" {
			return stop
		}
		var found, judged bool
		if steering != nil {
			found, judged = steering.round(stage, costs[0], evals)
		} else if attempts := c.propose(evals); attempts != nil {
			found, judged = true, c.try(attempts, costs[0], evals)
		}
		if !found {
			return ""
		} else if !judged {
			return s.cutShort()
		}
	}
}

// prepare makes a slope of each site, and hands it the moves that the path already has for it.
func (c *climber) prepare(trials [][]target.Move) {
	bySite, names := map[string]*slope{}, map[string]bool{}
	for _, trial := range trials {
		m := trial[0]
		at := bySite[m.Site]
		if at == nil {
			at = &slope{site: m.Site, kinds: []kind{dropping}, misses: map[kind]int{}, fresh: map[kind]bool{}}
			bySite[m.Site], c.slopes = at, append(c.slopes, at)
		}
		k := kind{m.Name, m.Arg}
		if c.records[k] == nil {
			c.records[k] = &record{prior: 1}
		}
		// A kind's rank shows best at a site that has all kinds.
		c.records[k].prior = min(c.records[k].prior, 1/float64(2+len(at.kinds)))
		at.kinds, names[m.Name] = append(at.kinds, k), true
	}
	for _, step := range c.path {
		if at := bySite[step.Move.Site]; at != nil && names[step.Move.Name] {
			at.moves = append(at.moves, step.Move)
		} else {
			c.prefix = append(c.prefix, step)
		}
	}
	c.base, _ = c.after(c.start.state, c.prefix.Moves())
}

// consult turns the guide's order at each site into factors. What the climb then
// learns across sites still counts, and can bring a pruned move back.
func (c *climber) consult(moves []target.Move) {
	if c.Guide == nil {
		return
	}
	scores, bySite := c.rate(c.screening, c.at, moves), map[string][]int{}
	for i, m := range moves {
		if !math.IsNaN(scores[i]) {
			bySite[m.Site] = append(bySite[m.Site], i)
		}
	}
	for _, at := range c.slopes {
		var known []target.Move
		var rated []float64
		for _, i := range bySite[at.site] {
			known, rated = append(known, moves[i]), append(rated, scores[i])
		}
		kept, pruned := c.advice.sort(known, rated)
		at.favour = map[kind]float64{}
		for place, m := range append(kept, pruned...) {
			// The first counts as many times more as the target's own order gives, and the middle one as before.
			at.favour[kind{m.Name, m.Arg}] = float64(len(known)+5) / float64(2*(place+3))
		}
	}
}

// resume keeps the lists that were there before, where they still gain.
func (c *climber) resume(base float64) {
	var attempts []attempt
	for _, at := range c.slopes {
		if at.moves != nil {
			attempts, at.moves = append(attempts, attempt{slope: at, list: at.moves}), nil
		}
	}
	if c.estimate = base; attempts != nil && !c.try(attempts, base, 1) {
		for _, a := range attempts {
			a.moves = a.list
		}
	}
}

func (c *climber) all() (moves []target.Move) {
	for _, at := range c.slopes {
		moves = append(moves, at.moves...)
	}
	return moves
}

// propose returns so many attempts for each site that has not come to rest.
func (c *climber) propose(each int) (attempts []attempt) {
	for range each {
		for _, at := range c.slopes {
			if a, found := c.proposeAt(at); found {
				attempts = append(attempts, a)
			}
		}
	}
	return attempts
}

func (c *climber) proposeAt(at *slope) (a attempt, found bool) {
	a.slope = at
	if len(at.next) > 0 {
		a.added, at.next = at.next[:1:1], at.next[1:]
		a.kind, a.list = kindOf(a.added[0]), slices.Concat(at.moves, a.added)
		return a, true
	}
	var best float64
	for _, k := range at.kinds {
		// A move that has missed here will mostly miss again, and a seed is new each time.
		misses := float64(at.misses[k])
		chance := c.records[k].chance() / (1 + 8*misses*misses)
		if k.arg == anySeed || k == dropping {
			chance = c.records[k].chance() / (1 + misses/2)
		} else if at.fresh[k] {
			continue
		}
		if k == dropping && at.misses[k] >= len(at.moves)-1 {
			continue
		}
		// A little noise makes sites try different kinds, so that all are soon judged.
		chance *= 1 + c.random.Float64()/2
		if favoured := chance * cmp.Or(at.favour[k], 1); chance > worthwhile && favoured > best {
			best, a.kind, found = favoured, k, true
		}
	}
	if !found {
		return a, false
	}
	c.advice.noteTried(target.Move{Name: a.kind.name, Site: at.site, Arg: a.kind.arg})
	at.misses[a.kind]++
	at.fresh[a.kind] = true
	if a.kind == dropping {
		i := c.random.IntN(len(at.moves))
		a.list = slices.Delete(slices.Clone(at.moves), i, i+1)
		return a, true
	}
	if a.added = []target.Move{{Name: a.kind.name, Site: at.site, Arg: a.kind.arg}}; a.kind.arg == anySeed {
		a.added[0].Arg = strconv.Itoa(1 + c.random.IntN(seedRange))
	}
	a.list = slices.Concat(at.moves, a.added)
	return a, true
}

func kindOf(m target.Move) kind {
	if _, err := strconv.Atoi(m.Arg); err == nil {
		return kind{m.Name, anySeed}
	}
	return kind{m.Name, m.Arg}
}

// judge fills in the costs of attempts, and reports whether it could.
func (c *climber) judge(attempts []attempt, base float64, evals int) bool {
	trials := make([][]target.Move, len(attempts))
	for i, a := range attempts {
		trials[i] = a.list
	}
	costs := c.screen(c.base, trials, evals)
	if costs == nil {
		return false
	}
	c.trace(attempts, base, costs)
	for i := range attempts {
		attempts[i].cost = costs[i] - base
	}
	return true
}

// try judges attempts, takes each site's best, and reports whether it could.
func (c *climber) try(attempts []attempt, base float64, evals int) bool {
	if !c.judge(attempts, base, evals) {
		return false
	}
	var gaining []attempt
	for _, a := range attempts {
		c.records[a.kind].tries++
		if a.cost < a.change {
			c.records[a.kind].wins++
			gaining = append(gaining, a)
		} else if a.cost == a.change && len(a.list) < len(a.moves) {
			gaining = append(gaining, a)
		}
	}
	slices.SortStableFunc(gaining, func(a, b attempt) int { return cmp.Compare(a.cost-a.change, b.cost-b.change) })
	var winners []attempt
	won := map[*slope]bool{}
	for _, a := range gaining {
		if !won[a.slope] {
			won[a.slope], winners = true, append(winners, a)
		} else if a.kind != dropping {
			a.next = append(a.next, a.added...)
		}
	}
	if winners != nil {
		c.take(winners)
	}
	return true
}

// trace notes the attempts that add a move. Sites are independent, so each counts
// as tried from the state in which every site has its best list.
func (c *climber) trace(attempts []attempt, base float64, costs []float64) {
	if c.Trace == nil {
		return
	}
	from, applied := c.after(c.base, c.all())
	path := append(c.prefix.Moves(), applied...)
	for i, a := range attempts {
		if a.added != nil {
			c.Trace.estimated(from, path, a.added, base+a.change, costs[i])
		}
	}
}

// take gives sites their new lists. Lists that are fine alone may break a limit
// together, and then it takes the winners half by half.
func (c *climber) take(winners []attempt) {
	former := make([][]target.Move, len(winners))
	for i, a := range winners {
		former[i], a.moves = a.moves, a.list
	}
	if costs := c.screen(c.base, [][]target.Move{c.all()}, 0); costs != nil && costs[0] <= c.estimate {
		for _, a := range winners {
			a.change, a.misses[a.kind], a.misses[dropping] = a.cost, 0, 0
			clear(a.fresh)
			if a.kind.arg != anySeed {
				a.misses[a.kind] = 1
			}
		}
		c.plot(costs[0], winners[0].list[len(winners[0].list)-1])
		return
	}
	for i, a := range winners {
		a.moves = former[i]
	}
	if half := len(winners) / 2; half > 0 {
		c.take(winners[:half])
		c.take(winners[half:])
	}
}
