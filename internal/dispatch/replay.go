package dispatch

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/episode"
	"github.com/burnish-rl/burnish/internal/learn/rollout"
)

// replayEvery is how many of a worker's episodes pass before another is replayed, so that one submitter keeps up with many workers.
const replayEvery = 50

// chooseSample returns the number of the episode to replay, or -1. A worker's first task always has one.
func (c *collector) chooseSample(worker string, s stretch) int {
	since, known := c.unchecked[worker]
	if c.unchecked[worker] += s.Episodes; !c.spec.Deterministic || known && since+s.Episodes < replayEvery {
		return -1
	}
	c.unchecked[worker] = 0
	return s.Before + rand.IntN(s.Episodes)
}

func playOne(ctx context.Context, config rollout.Config, number int) (played rollout.Played, err error) {
	config.Before, config.Episodes, config.More = number, 1, nil
	err = rollout.Run(ctx, config, func(p rollout.Played) error {
		played = p
		return nil
	})
	return played, err
}

// replay plays a worker's episode here. Another processor may round a network's output otherwise, and
// choose another action. That episode is sound if its own actions lead to its steps.
func (c *collector) replay(ctx context.Context, config rollout.Config, number int, theirs rollout.Played, worker string) (unsound, err error) {
	c.usage.Replayed++
	ours, err := playOne(ctx, config, number)
	if err != nil || firstDifference(ours.Log, theirs.Log, 0) < 0 {
		return nil, err
	}
	if config.First.Agent != nil {
		config.First.Agent, config.Epsilon = &script{episode: theirs.Log}, 0
		if ours, err = playOne(ctx, config, number); errors.Is(err, errScript) {
			return fmt.Errorf("episode %d does not end there when it is replayed here", number), nil
		} else if err != nil {
			return nil, err
		}
	}
	if row := firstDifference(ours.Log, theirs.Log, rounding); row >= 0 {
		return fmt.Errorf("episode %d differs in row %d when it is replayed here", number, row), nil
	}
	c.rounded[worker] = true
	return nil, nil
}

var errScript = errors.New("the logged actions have run out")

// script takes the actions of an episode again.
type script struct {
	episode *episode.Episode
	taken   int
}

func (s *script) Act(context.Context, env.Observation, env.Mask, *rand.Rand) (env.Action, error) {
	if s.taken == s.episode.Len() {
		return env.Action{}, errScript
	}
	s.taken++
	return s.episode.Action(s.taken - 1), nil
}
