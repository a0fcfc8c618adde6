package learn

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/episode"
)

// TriesAnnotation lists, with a step, all that was tried from the state before it:
// words of the form index:location:reward, with "failed" for the reward of a failure.
const TriesAnnotation = "tries"

const failedTry = "failed"

// AppendTry adds a word to the text of a TriesAnnotation.
func AppendTry(text []byte, a env.Action, reward float64, failed bool) []byte {
	if len(text) > 0 {
		text = append(text, ' ')
	}
	if text = fmt.Appendf(text, "%d:%d:", a.Index, a.Location); failed {
		return append(text, failedTry...)
	}
	return strconv.AppendFloat(text, reward, 'g', 6, 32)
}

// Try is an action that was taken in a logged state, and what it earned at once.
type Try struct {
	Action env.Action
	Column int32
	// Stake is the unit of Reward that suits the action's site.
	Reward, Stake float32
	Failed        bool
}

// StakeFeature is the feature by which a graph's nodes say how large the rewards at their sites tend to be.
const StakeFeature = "stake"

// Stakes returns a function that gives the sum of StakeFeature over the nodes of an action's site, or 1 if there is none.
func Stakes(space *env.Space, o env.Observation) func(env.Action) float32 {
	sums := map[[2]int]float32{}
	if space.Graph != nil && o.Graph != nil {
		if at := slices.Index(space.Graph.NodeFeatures, StakeFeature); at >= 0 {
			for _, site := range o.Graph.Sites {
				for _, node := range site.Nodes {
					sums[[2]int{site.Index, site.Location}] += o.Graph.NodeFeatures[int(node)*len(space.Graph.NodeFeatures)+at]
				}
			}
		}
	}
	return func(a env.Action) float32 {
		if sum := sums[[2]int{a.Index, a.Location}]; sum > 0 {
			return sum
		}
		return 1
	}
}

// Tries has the tries of each logged state, by the numbers in Batch.Slots, if the algorithm ReadsTries.
func (l *Learner) Tries() map[int32][]Try { return l.run.memory.tries }

// Continues reports whether the networks have the weights of a policy or a checkpoint.
func (l *Learner) Continues() bool { return l.from != nil }

// Pretrained reports whether the run began with a policy, though it may have been resumed since.
func (l *Learner) Pretrained() bool { return l.run.Pretrained }

// logWithTries adds an episode. A step without the annotation is its own only try.
func (l *loader) logWithTries(e *episode.Episode, found *survey) error {
	m := l.memory
	if err := l.log(e, found); err != nil || !l.config.Algorithm.ReadsTries || m.spaces.Continuous() {
		return err
	}
	if m.tries == nil {
		m.tries = map[int32][]Try{}
	}
	for t := range e.Len() {
		tries, err := triesOf(e, t)
		if err != nil {
			return fmt.Errorf("row %d: %w", t+1, err)
		}
		slot, mask, stake := m.firsts[len(m.firsts)-1]+int32(t), e.Mask(t), Stakes(&m.spaces.Observation, e.Observation(t))
		l.scratch.Gather(m.states, []int32{slot}, m.scalers)
		for _, try := range tries {
			if m.spaces.Action.CheckAction(try.Action) == nil && mask.Allows(try.Action) {
				try.Column, try.Stake = l.scratch.Column(0, try.Action), stake(try.Action)
				m.tries[slot] = append(m.tries[slot], try)
			}
		}
	}
	return nil
}

func triesOf(e *episode.Episode, t int) (tries []Try, err error) {
	text := e.Annotation(TriesAnnotation, t+1)
	if reward, known := e.Reward(t); text == "" && known {
		text = string(AppendTry(nil, e.Action(t), reward, e.Step(t+1).Info.Failure != nil))
	}
	for word := range strings.FieldsSeq(text) {
		try, ok := parseTry(word)
		if !ok {
			return nil, fmt.Errorf("the try %q is not index:location:reward, with a reward that is small enough to learn from", word)
		}
		tries = append(tries, try)
	}
	return tries, nil
}

func parseTry(word string) (try Try, ok bool) {
	parts := strings.Split(word, ":")
	if len(parts) != 3 {
		return try, false
	}
	index, badIndex := strconv.Atoi(parts[0])
	location, badLocation := strconv.Atoi(parts[1])
	try = Try{Action: env.Action{Index: index, Location: location}, Failed: parts[2] == failedTry}
	if !try.Failed {
		reward, err := strconv.ParseFloat(parts[2], 32)
		if try.Reward = float32(reward); err != nil || math.IsNaN(reward) || math.IsInf(reward, 0) {
			return try, false
		}
	}
	return try, badIndex == nil && badLocation == nil
}
