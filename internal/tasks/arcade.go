package tasks

import (
	"math/rand/v2"

	"github.com/burnish-rl/burnish/env"
)

// The games share these actions, and a picture of side × side pixels. One picture
// tells all that matters: what moves leaves a faint trail.
const (
	stay = iota
	left
	right
	up
	down
	fire

	side   = 10
	bottom = side - 1
)

// A colour has the same meaning in every game. Colours on one pixel mix.
type colour [3]byte

var (
	player, playerTrail = colour{0, 255, 0}, colour{0, 96, 0}
	prize, prizeTrail   = colour{0, 0, 255}, colour{0, 0, 96}
	danger, dangerTrail = colour{255, 0, 0}, colour{96, 0, 0}
)

type picture []byte

func (p picture) paint(at point, c colour) {
	if at.inside(side) {
		pixel := p[3*(at.y*side+at.x):]
		for i, v := range c {
			pixel[i] = max(pixel[i], v)
		}
	}
}

// heading returns the step that an action asks for, which is zero for stay and fire.
func heading(action int) point {
	if action < left || action > down {
		return point{}
	}
	return directions[action-left]
}

// slide moves something of a width along its row, as far as the edges.
func slide(x, width, action int) int { return clamp(x+heading(action).x, 0, side-width) }

type game interface {
	start(hard bool, random *rand.Rand)
	play(action int, random *rand.Rand) (score float64, lost bool)
	draw(picture)
}

func gameEntries() []env.Entry {
	games := []struct {
		name, help string
		make       func() game
	}{
		{"catch", "catch falling fruit", func() game { return new(catch) }},
		{"bricks", "break a wall with a ball", func() game { return new(bricks) }},
		{"crossing", "cross a busy road", func() game { return new(crossing) }},
		{"invaders", "shoot a marching fleet", func() game { return new(invaders) }},
		{"snake", "eat and grow without crashing", func() game { return new(snake) }},
	}
	const limit = 300
	variant := env.Option{Name: "variant", Default: "normal", Help: "normal or hard"}
	build := func(from, to int) func(env.Options) (design, error) {
		return func(o env.Options) (design, error) {
			hard, err := choice(o, "variant", "normal", "hard")
			a := &arcade{hard: hard == 1}
			d := design{
				world: a, action: choices("stay", "left", "right", "up", "down", "fire"), reward: env.Reward{Name: "1 for each point scored"},
				observation: env.Space{Kind: env.KindBytes, Shape: []int{side, side, 3}},
			}
			for _, g := range games[from:to] {
				a.games, d.tasks = append(a.games, g.make()), append(d.tasks, g.name)
			}
			return d, err
		}
	}
	entries := []env.Entry{entry("arcade-v0", "all the pixel games, as the tasks of one environment", limit, []env.Option{taskOption("the game"), variant}, build(0, len(games)))}
	for i, g := range games {
		entries = append(entries, entry(g.name+"-v0", "pixel game: "+g.help, limit, []env.Option{variant}, build(i, i+1)))
	}
	return entries
}

type arcade struct {
	games   []game
	hard    bool
	current game
}

func (a *arcade) reset(task int, _ uint64, random *rand.Rand) {
	a.current = a.games[task]
	a.current.start(a.hard, random)
}

func (a *arcade) step(action env.Action, random *rand.Rand) (float64, bool) {
	return a.current.play(action.Index, random)
}

func (a *arcade) show(s *env.Step) {
	if s.Observation.Bytes == nil {
		s.Observation.Bytes = make([]byte, side*side*3)
	}
	clear(s.Observation.Bytes)
	a.current.draw(s.Observation.Bytes)
}
