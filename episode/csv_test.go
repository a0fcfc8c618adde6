package episode

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/env"
)

// importText takes " / " for the end of a line.
func importText(t *testing.T, text string, options CSVOptions) (*Dataset, []string, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "log.csv")
	must(t, os.WriteFile(path, []byte(strings.ReplaceAll(text, " / ", "\n")), 0o666))
	return ImportCSV(t.Context(), path, options)
}

// outline writes each episode as: observation, action:reward, observation... and its end.
func outline(d *Dataset) string {
	var words []string
	for _, e := range d.Episodes {
		for t := range e.Len() + 1 {
			words = append(words, fmt.Sprint(flatten(nil, &d.Observation, e.Observation(t))))
			if t == e.Len() {
				break
			}
			action, reward := describe(&d.Action, e.Action(t)), "?"
			if d.Action.Kind == env.KindFloats {
				action = fmt.Sprint(e.Action(t).Floats)
			}
			if r, known := e.Reward(t); known {
				reward = fmt.Sprint(r)
			}
			words = append(words, action+":"+reward)
		}
		words = append(words, map[bool]string{true: "end"}[e.Terminated()]+map[bool]string{true: "cut"}[e.Truncated()])
	}
	return strings.Join(words, " ")
}

func named(roles ...string) CSVOptions {
	o := CSVOptions{Columns: map[string]string{}}
	for _, role := range roles {
		name, value, _ := strings.Cut(role, "=")
		o.Columns[name] = value
	}
	return o
}

func withMoves(labels ...string) CSVOptions {
	return CSVOptions{Header: Header{Observation: env.Space{Kind: env.KindInts, Shape: []int{1}}, Action: env.Space{Kind: env.KindDiscrete, N: len(labels), Labels: labels}}}
}

func TestImport(t *testing.T) {
	const two = "[1] 0:5 [2] 1:6 [3] end [4] 1:7 [5] cut"
	for _, c := range []struct {
		name, log, want, note string
		options               CSVOptions
	}{
		{name: "last rows", want: two, log: "episode,step,obs,action,reward,terminated,truncated / 0,0,1,0,5,0,0 / 0,1,2,1,6,1,0 / 0,2,3,,,, / 1,0,4,1,7,0,1 / 1,1,5,,,,"},
		{name: "last rows of NaN, no episodes", want: two, log: "obs,action,reward,terminal / 1,0.0,5,0 / 2,1.0,6,1 / 3,nan,nan,nan / 4,1.0,7,0 / 5,nan,nan,nan"},
		{name: "end on the last row", want: two, log: "ep,obs,action,reward,done / 0,1,0,5,no / 0,2,1,6,no / 0,3,,0,yes / 1,4,1,7,no / 1,5,,0,no"},
		{name: "next observations", want: two, log: "State,Action,Reward,Next State,Done,Timeout / 1,0,5,2,False,False / 2,1,6,3,TRUE,False / 4,1,7,5,True,True"},
		{name: "unsorted", want: two, log: ",Episode ID,t,s,a,r,s',done / 7,10,0,4,1,7,5,0 / 3,9,1,2,1,6,3,1 / 1,9,0,1,0,5,2,0"},
		{name: "interleaved", want: two, log: "env_id,obs,action,reward,next_obs,terminated / 0,1,0,5,2,0 / 1,4,1,7,5,0 / 0,2,1,6,3,1"},
		{name: "timestamps", want: two, log: "episode,timestamp,obs,action,reward,obs_next,terminated / a,2026-01-02 10:00:09,2,1,6,3,1 / a,2026-01-02 10:00:01,1,0,5,2,0 / b,2026-01-01,4,1,7,5,0"},
		{name: "steps start again", want: two, log: "step,obs,action,reward,terminated / 0,1,0,5,0 / 1,2,1,6,1 / 2,3,,, / 0,4,1,7,0 / 1,5,0,0,0"},
		{name: "reset rows", want: two, note: "led to its observation", log: "obs,action,reward,terminated / 1,,, / 2,0,5,0 / 3,1,6,1 / 4,,, / 5,1,7,0"},
		{name: "named columns", want: two, options: named("episode=day,shop", "obs=stock", "action=order", "reward=profit, net", "terminated=closed", "next_obs=after"),
			log: `day,shop,stock,order,"profit, net",after,closed / 1,a,1,0,5,2,0 / 1,a,2,1,6,3,1 / 1,b,4,1,7,5,0`},
		{name: "no last observations", want: "[1] 0:5 [2] 1:6 [2] end [4] 1:7 [5] cut", note: "Left out: 1 truncated episode of one step",
			log: "obs,action,reward,done,timeout / 1,0,5,0,0 / 2,1,6,1,0 / 4,1,7,0,0 / 5,0,8,1,1 / 6,0,9,1,1"},
		{name: "a missing row", want: "[1] 0:5 [2] cut [4] 1:7 [5] cut", note: "the first being row 4", log: "episode,step,obs,action,reward / 0,0,1,0,5 / 0,1,2,0,6 / 0,3,4,1,7 / 0,4,5,0,8"},
		{name: "a shuffled buffer", want: "[1] 0:5 [2] cut [4] 1:7 [5] cut", note: "does not follow", log: "obs,action,reward,next_obs / 1,0,5,2 / 4,1,7,5"},
		{name: "a time limit", want: "[1] 0:5 [2] cut [4] 1:7 [4] end", options: CSVOptions{TimeLimit: 2}, log: "obs,action,reward,done / 1,0,5,0 / 2,1,6,1 / 4,1,7,1"},
		{name: "equal lengths", want: "[1] 0:0 [2] 1:1 [2] end [1] 0:0 [2] 1:1 [2] end", note: "--time-limit 2", log: "obs,action,reward,done / 1,0,0,0 / 2,1,1,1 / 1,0,0,0 / 2,1,1,1"},
		{name: "unknown rewards", want: "[1] 0:? [2] 1:? [2] end", note: "unknown for 2 of 2", log: "obs,action,reward,done / 1,0,,0 / 2,1,NA,1"},
		{name: "no rewards", want: "[1] 0:? [2] cut", options: named("reward="), log: "obs,action / 1,0 / 2,1"},
		{name: "numbered columns", want: "[1 2 3] [0.5 -1.97]:5 [4 5 6] cut", note: "from [0 -2] to [0.5 2]",
			log: "obs_10,obs_2,obs_1,action[0],action[1],action_prob,reward,next_obs_1,next_obs_2,next_obs_10 / 3,2,1,0.5,-1.97,1,5,4,5,6"},
		{name: "lists", want: "[1 2] [0.5]:5 [3 4] cut", log: `state,action,reward,next_state / "(array([1., 2.], dtype=float32), {})",[0.5],[5.],[3, 4]`},
		{name: "other names", want: "[1 2] 1:5 [3 4] cut", note: `observation = "x", "speed"`, log: "index,x,speed,who,action,reward,next_x,next_speed,total_reward / 0,1,2,me,1,5,3,4,5"},
		{name: "action names", want: `[1] "up":5 [2] "down":6 [2] end`, note: `["down" "up"]`, log: "obs,action,reward,done / 1,up,5,0 / 2,down,6,1"},
		{name: "state names", want: `[1] "up":5 [0] "down":6 [2] cut`, note: "observations of discrete 3", log: "State,Action,Reward,NextState / s2,up,5,s1 / s1,down,6,the end"},
		{name: "NumPy's truth values", want: "[1] 0:5 [2] 1:6 [2] end", log: "obs,action,reward,done / 1,0,5,np.False_ / 2,1,6,np.True_"},
		{name: "a time-out in the info", want: two, log: `obs,action,reward,next_obs,done,info / 1,0,5,2,0,{} / 2,1,6,3,1,{'TimeLimit.truncated': False} / 4,1,7,5,1,"{'TimeLimit.truncated': True, 'x': 1}"`},
		{name: "negative actions", want: `[1] "1":5 [2] "-1":6 [2] end`, log: "obs,action,reward,done / 1,1,5,0 / 2,-1,6,1"},
		{name: "whole continuous actions", want: `[1] [3]:5 [1] end`, options: CSVOptions{Actions: "continuous"}, log: "obs,action,reward,done / 1,3,5,1"},
		{name: "an environment's names", want: `[1] "-gvn":5 [2] "-dce":6 [2] end`, options: withMoves("-dce", "-gvn"), log: "obs,action,reward,done / 1,-gvn,5,0 / 2,0,6,1"},
		{name: "a mask that is 1 - done", want: "[1] 1:5 [2] 0:6 [2] end", log: "obs,action,reward,done,masks / 1,1,5,0,1.0 / 2,0,6,1,0.0"},
		{name: "masks", want: "[1] 1:5 [2] 0:6 [2] end", note: "actions of discrete 3", log: `obs,action,reward,done,mask / 1,1,5,0,010 / 2,0,6,1,"[True, False, True]"`},
	} {
		d, notes, err := importText(t, c.log, c.options)
		if err != nil {
			t.Errorf("%s: %v", c.name, err)
		} else if got := outline(d); got != c.want || !strings.Contains(strings.Join(notes, "\n"), c.note) {
			t.Errorf("%s: got %s, want %s and the note %q, among %q", c.name, got, c.want, c.note, notes)
		}
	}
}

func TestDoneAtARoundLengthIsATimeOut(t *testing.T) {
	log := "episode,obs,action,reward,done,task,cost / 0,0.5,0,1,1,short,high"
	for step := range 200 {
		log += fmt.Sprintf(" / 1,%d,0,1,%v,long,%d", step, step == 199, step)
	}
	d, _, err := importText(t, log, CSVOptions{})
	must(t, err)
	if short, long := d.Episodes[0], d.Episodes[1]; !short.Terminated() || long.Terminated() || long.Len() != 199 || long.Task != "long" ||
		short.Metadata["final_observation"] != "repeated" || short.Annotation("cost", 0) != "high" {
		t.Errorf("got %s", outline(d))
	}
	_, notes, err := importText(t, strings.Replace(log, "done", "terminal", 1), CSVOptions{})
	if must(t, err); !strings.Contains(strings.Join(notes, ""), "--time-limit 200") {
		t.Errorf("nothing warns of a time-out marked as terminal, in %q", notes)
	}
	d, _, err = importText(t, log, named("terminated=done"))
	if must(t, err); !d.Episodes[1].Terminated() || d.Episodes[1].Len() != 200 {
		t.Errorf("got %s", outline(d))
	}
}

func TestImportNamesTheFault(t *testing.T) {
	const start = "episode,step,x_0,obs_0,obs_1,action,reward,done,mask / 0,0,a,1,1,0,1,0,11 / "
	for _, c := range []struct {
		log, want string
		options   CSVOptions
	}{
		{log: start + "0,1,a,1,NaN,0,1,1,11", want: `row 3, column "obs_1": the value is NaN`},
		{log: start + "0,1,a,1,,0,1,1,11", want: `row 3, column "obs_1": it has no value`},
		{log: start + "0,1,a,1e39,1,0,1,1,11", want: `row 3, column "obs_0": 1e+39 is too large`},
		{log: start + "0,1,a,one,1,0,1,1,11", want: `row 3, column "obs_0": "one" is not a number`},
		{log: start + "0,1,a,1,1,0,nan,1,11", want: `row 3, column "reward": the value is NaN`},
		{log: start + "0,1,a,1,1,0,1,2,11", want: `row 3, column "done": "2" is neither`},
		{log: start + "0,1,a,1,1,0,1,1,01", want: `row 3, column "action": the mask forbids action 0`},
		{log: start + "0,1,a,1,1,0,1,1,00", want: `row 3, column "mask": no action is legal`},
		{log: start + "0,1,a,1,1,0,1,1,111", want: `row 3, column "mask": the action_mask has 3 elements`},
		{log: start + "0,1,a,1,1,2,1,1,11", want: `row 3, column "action": the action is outside`},
		{log: start + "0,1,a,1,1,l,1,1,11", want: `row 3, column "action": "l" is not a number`},
		{log: start + "0,1,a,1,1,1e9,1,1,11", want: `row 3, column "action": 1e+09 is a very large index`},
		{log: start + "0,0,a,1,1,0,1,1,11", want: `row 3, column "step": episode "0" has step 0 in row 2 too`},
		{log: start + ",1,a,1,1,0,1,1,11", want: `row 3, column "episode": it is empty`},
		{log: start + "0,1,a,1,1,0,1,1,11 / 0,2,a,1,1,0,1,1,11", want: `row 3, column "done": episode "0" ends here, and goes on in row 4`},
		{log: start + "0,1,a,1,1,,1,0,11 / 0,2,a,1,1,0,1,1,11", want: `row 3, column "action": it has no value`},
		{log: start + "0,1,a,1", want: `row 3, column "obs_1": the row ends after 4`},
		{log: start, want: "no action is followed by an observation"},
		{log: start, want: `no column "rewad" for the reward; the nearest is "reward"`, options: named("reward=rewad")},
		{log: start, want: `cannot have the role "rewad"; the nearest is "reward"`, options: named("rewad=reward")},
		{log: start, want: `row 2, column "obs_0": the observation has 2 elements, and should have 1`, options: withMoves("a", "b")},
		{log: "obs,action,reward,done / 1,lefft,1,1", want: `row 2, column "action": no action is named "lefft"; the nearest is "left"`, options: withMoves("left")},
		{log: "obs,action,reward,done / [1 2 ... 9],0,1,1", want: "tolist()"},
		{log: "obs,action,reward / 1,,", want: "no steps"},
		{log: "obs,action,reward", want: "no rows"},
		{log: "obs,choice,reward / 1,1,1", want: "--column action=NAME"},
		{log: "obs,action,profit / 1,1,1", want: "--column reward=NAME"},
		{log: `obs,action,reward,burnish_header / 1,1,1,"{""version"":2}"`, want: "format version 2"},
	} {
		_, _, err := importText(t, c.log, c.options)
		refused(t, err, "log.csv", c.want)
	}
}

func TestNumbersAreNeverTakenForNames(t *testing.T) {
	_, _, err := importText(t, "state,action,reward / 45%,0,1 / 50%,1,1", CSVOptions{})
	refused(t, err, "row 2", `"state"`, "not a number")
	_, _, err = importText(t, "state,action,reward / #VALUE!,0,1 / 0.5,1,1", CSVOptions{})
	refused(t, err, "row 2", "row 3", `"state"`)
}

func TestExportHoldsNoFormula(t *testing.T) {
	for _, name := range []string{"text", "ints"} {
		var out bytes.Buffer
		must(t, sample(t, headers()[name]).WriteCSV(&out))
		rows, err := csv.NewReader(&out).ReadAll()
		must(t, err)
		for _, row := range rows {
			for _, cell := range row {
				if _, err := strconv.ParseFloat(cell, 64); err != nil && strings.IndexAny(cell, "=+-@\t\r") == 0 {
					t.Errorf("a spreadsheet would run %q", cell)
				}
			}
		}
	}
}

func TestEndlessLogIsDivided(t *testing.T) {
	d, _, err := importText(t, "obs,action,reward\n"+strings.Repeat("1,0,1\n2,0,1\n", 1<<16+1), CSVOptions{})
	must(t, err)
	if len(d.Episodes) != 2 || d.Steps() != 1<<17+1 || outline(&Dataset{d.Header, d.Episodes[1:]}) != "[2] 0:1 [1] 0:1 [2] cut" {
		t.Errorf("got %d episodes and %d steps", len(d.Episodes), d.Steps())
	}
}

func FuzzImport(f *testing.F) {
	f.Add("episode,step,obs,action,action_name,reward,done,mask,x / 0,0,[1 2],0,a,1,0,11,1 / 0,1,[1 2],1,b,,1,01,t / 0,2,[3 4],,,,,,")
	f.Add("step,s,a,action_location,location_counts,r,next_s,timeout / 0,1,1,2,[1 3],1,2,0 / 1,2,0,0,[1 1],1,3,1")
	f.Add("obs,action,reward / 1,, / 2,up,5 / 3,1.5,6 / 4,, / 5,[1],7")
	f.Fuzz(func(t *testing.T, log string) {
		for _, options := range []CSVOptions{{}, {Actions: "discrete"}, withMoves("a", "b")} {
			if d, _, err := importText(t, log, options); err != nil {
				refused(t, err)
			} else {
				must(t, d.WriteCSV(io.Discard))
			}
		}
	})
}
