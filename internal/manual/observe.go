package manual

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/leaderboard"
	"github.com/burnish-rl/burnish/internal/llvm/irenv"
	"github.com/burnish-rl/burnish/internal/words"
)

func (s *Shell) observationNames() (names []string) {
	for _, space := range s.env.Spec().Observations {
		names = append(names, space.Name)
	}
	return names
}

func (s *Shell) rewardNames() (names []string) {
	for _, r := range s.env.Spec().Rewards {
		names = append(names, r.Name)
	}
	return names
}

func (s *Shell) listObservations(context.Context, []string) error {
	spec := s.env.Spec()
	spaces, rows := spec.Observations, [][]string{{"OBSERVATION", "SPACE", "MEANING"}}
	if len(spaces) == 0 {
		spaces = []env.Space{spec.Observation}
	}
	for _, space := range spaces {
		rows = append(rows, []string{cmp.Or(space.Name, "(unnamed)"), space.String(), space.Help})
	}
	s.table(rows)
	return nil
}

func (s *Shell) listRewards(context.Context, []string) error {
	spec := s.env.Spec()
	rewards, rows := spec.Rewards, [][]string{{"REWARD", "MEANING"}}
	if len(rewards) == 0 {
		rewards = []env.Reward{spec.Reward}
	}
	for _, r := range rewards {
		rows = append(rows, []string{cmp.Or(r.Name, "(unnamed)"), r.Help})
	}
	s.table(rows)
	return nil
}

func (s *Shell) reward(ctx context.Context, args []string) error {
	own := s.env.Spec().Reward.Name
	if len(args) == 0 && !s.rewarded() {
		return errNoReward
	} else if len(args) == 0 || args[0] == own {
		s.printf("return %s (%s)", number(s.sum()), cmp.Or(own, "unnamed"))
		return nil
	}
	names := s.rewardNames()
	i, err := find("reward", args[0], names)
	if err != nil {
		return err
	}
	session, ok := s.env.(env.Session)
	if !ok {
		return fault.Inputf("this environment gives only its own reward")
	}
	sum, err := session.Return(ctx, names[i])
	if err == nil {
		s.printf("return %s (%s)", number(sum), names[i])
	}
	return err
}

// observation returns the named one, or that of the last step.
func (s *Shell) observation(ctx context.Context, args []string) (*env.Space, env.Observation, error) {
	spec := s.env.Spec()
	if len(args) == 0 && spec.Observation.Kind == "" {
		return nil, env.Observation{}, fault.Inputf("the steps carry no observation; name one of those that `observations` lists")
	} else if len(args) == 0 || args[0] == spec.Observation.Name {
		return &spec.Observation, s.now.Observation, nil
	}
	i, err := find("observation", args[0], s.observationNames())
	if err != nil {
		return nil, env.Observation{}, err
	}
	session, ok := s.env.(env.Session)
	if !ok {
		return nil, env.Observation{}, fault.Inputf("this environment gives only its own observation")
	}
	o, err := session.Observe(ctx, spec.Observations[i].Name)
	return &spec.Observations[i], o, err
}

func (s *Shell) observe(ctx context.Context, args []string) error {
	space, o, err := s.observation(ctx, args)
	if err != nil {
		return err
	}
	if space.Kind != env.KindText {
		s.table(cells(space.Name, space, o))
		return nil
	}
	for line := range strings.Lines(o.Text) {
		s.printf("%s", strings.ReplaceAll(strings.TrimRight(line, "\n"), "\t", "    "))
	}
	return nil
}

// mostShown is the number of unnamed elements that is worth printing.
const mostShown = 256

// cells gives a row to each element that has a name, and sums up what is too large to read.
func cells(name string, space *env.Space, o env.Observation) (rows [][]string) {
	const advice = "; `save FILE OBSERVATION` writes it"
	var values []string
	for _, v := range o.Ints {
		values = append(values, fmt.Sprint(v))
	}
	for _, v := range o.Floats {
		values = append(values, fmt.Sprint(v))
	}
	text := strings.Join(values, " ")
	switch {
	case space.Kind == env.KindDict:
		for i, field := range space.Fields {
			rows = append(rows, cells(field.Name, &space.Fields[i], o.Dict[field.Name])...)
		}
		return rows
	case space.Kind == env.KindScalar:
		text = strings.TrimSuffix(strings.TrimRight(fmt.Sprintf("%f", o.Scalar), "0"), ".")
	case space.Kind == env.KindText:
		text = o.Text
	case o.Graph != nil:
		text = fmt.Sprintf("a graph of %d nodes and %d edges%s", len(o.Graph.NodeTypes), len(o.Graph.From), advice)
	case space.Kind == env.KindBytes:
		text = words.ByteSize(int64(len(o.Bytes))) + advice
	case space.Kind == env.KindDiscrete && len(o.Ints) == 1 && uint64(o.Ints[0]) < uint64(len(space.Labels)):
		text = space.Labels[o.Ints[0]]
	case len(values) == 0:
		text = "empty"
	case len(values) == len(space.Labels):
		for i, label := range space.Labels {
			rows = append(rows, []string{label, values[i]})
		}
		return rows
	case len(values) > mostShown:
		text = space.String() + advice
	}
	return [][]string{{cmp.Or(name, "observation"), text}}
}

// save replaces only a file that this session wrote, and so never a program, a model or the script that it reads.
func (s *Shell) save(ctx context.Context, args []string) error {
	path := args[0]
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			path = filepath.Join(home, rest)
		}
	}
	name, kind := args[1:], strings.ToLower(filepath.Ext(path))
	if _, err := irenv.StateOf(s.env); len(name) == 0 && strings.Contains(" .csv .bc .ll .onnx .o ", " "+kind+" ") {
		switch {
		case err != nil || kind == ".onnx" || kind == ".o":
			return fault.Inputf("%s: this environment writes no %s file; save the steps as a .txt, or name one of the `observations` after the file", path, kind)
		case kind == ".csv":
			return s.saveRow(ctx, path)
		}
		name = []string{map[string]string{".bc": "Bitcode", ".ll": "Ir"}[kind]}
	}
	if _, err := os.Lstat(path); err == nil && !s.written[filepath.Clean(path)] {
		return fault.Inputf("%s: exists, and was not written in this session; choose another name", path)
	}
	what, data, err := s.content(ctx, name)
	if err == nil {
		err = atomicfile.WriteBytes(path, data)
	}
	if err == nil {
		s.written[filepath.Clean(path)] = true
		s.printf("wrote %s to %s", what, path)
	}
	return err
}

func (s *Shell) saveRow(ctx context.Context, path string) error {
	row, err := leaderboard.RowOf(ctx, s.env, time.Since(s.began))
	if err != nil {
		return err
	}
	line, err := leaderboard.Append(path, row)
	if err == nil {
		s.printf("wrote row %d of %s", line, path)
	}
	return err
}

// content is an observation, or if none is named the commands that repeat the episode.
func (s *Shell) content(ctx context.Context, name []string) (what string, data []byte, err error) {
	if len(name) == 0 {
		return "the steps", s.script(), nil
	}
	space, o, err := s.observation(ctx, name)
	switch {
	case err != nil:
		return "", nil, err
	case space.Kind == env.KindText:
		return space.Name, []byte(o.Text), nil
	case space.Kind == env.KindBytes:
		return space.Name, o.Bytes, nil
	case space.Kind == env.KindScalar: // the Observation's own JSON leaves out a zero
		data, err = json.Marshal(map[string]float64{"scalar": o.Scalar})
	default:
		data, err = json.Marshal(o)
	}
	return space.Name + " as JSON", append(data, '\n'), err
}

func (s *Shell) script() []byte {
	call := []string{"burnish", "play", s.setup.Env}
	for _, name := range slices.Sorted(maps.Keys(s.setup.Options)) {
		call = append(call, "--option", name+"="+s.setup.Options[name])
	}
	text := fmt.Appendf(nil, "# %s\nseed %d\n", words.Plain(shellquote.Join(call...)), s.start.Seed)
	if s.start.Task != "" {
		text = fmt.Appendf(text, "reset %s\n", shellquote.Join(s.start.Task))
	}
	for _, e := range s.stack {
		text = fmt.Appendf(text, "step %s\n", shellquote.Join(e.Name))
	}
	return text
}
