package tasks

import (
	"bytes"
	"cmp"
	"slices"
	"testing"

	"github.com/burnish-rl/burnish/env"
)

// find lists the pixels that have a colour in them.
func (p picture) find(c colour) (found []point) {
	channel := slices.Index(c[:], slices.Max(c[:]))
	for i := range side * side {
		if p[3*i+channel] == c[channel] {
			found = append(found, point{i % side, i / side})
		}
	}
	return found
}

func towards(from, to int) int { return [...]int{left, stay, right}[cmp.Compare(to, from)+1] }

// landing returns the column at which a falling ball will reach the bottom.
func landing(p picture) int {
	b := ball{at: p.find(prize)[0]}
	trail := p.find(prizeTrail)
	if len(trail) == 0 || trail[0].y > b.at.y {
		return side / 2
	}
	for b.by.x = b.at.x - trail[0].x; b.at.y < bottom; b.at.y++ {
		b.turnAtSide()
		b.at.x += b.by.x
	}
	return b.at.x
}

func bat(p picture) int {
	parts := p.find(player)
	return towards(parts[len(parts)/2].x, landing(p))
}

// scripts play from the picture alone.
var scripts = map[string]func(picture) int{
	"catch":  bat,
	"bricks": bat,
	"crossing": func(p picture) int {
		me := p.find(player)[0]
		near := func(y int) bool {
			return slices.ContainsFunc(p.find(danger), func(car point) bool { return car.y == y && car.x >= me.x-1 && car.x <= me.x+1 })
		}
		if near(me.y - 1) {
			return stay
		}
		return up
	},
	"invaders": func(p picture) int {
		me, ships := p.find(player)[0], p.find(prize)
		bomb := append(p.find(danger), nowhere)[0]
		if bomb.y == bottom-1 && bomb.x == me.x {
			return cmp.Or(towards(me.x, side/2), left)
		}
		if len(p.find(playerTrail)) == 0 || bomb.y == bottom-1 {
			return fire
		}
		return towards(me.x, ships[len(ships)-1].x)
	},
	"snake": func(p picture) int {
		me, food := p.find(player)[0], p.find(prize)[0]
		best, least := stay, 1000
		for i, d := range directions {
			to := me.plus(d)
			if far := (to.x-food.x)*(to.x-food.x) + (to.y-food.y)*(to.y-food.y); to.inside(side) && p[3*(to.y*side+to.x)] == 0 && far < least {
				best, least = left+i, far
			}
		}
		return best
	},
}

func TestGamesRewardSkill(t *testing.T) {
	for name, script := range scripts {
		var scores [][2]float64
		for _, variant := range []string{"normal", "hard"} {
			e := open(t, name+"-v0 variant="+variant)
			skilled := meanReturn(t, e, 30, 1, func(s env.Step) env.Action { return env.Action{Index: script(s.Observation.Bytes)} })
			random := meanReturn(t, e, 300, 1, randomPolicy(e))
			t.Logf("%s, %s: a script scores %.1f, and random play %.2f", name, variant, skilled, random)
			if random == 0 || skilled < max(4, 2*random) {
				t.Errorf("%s, %s: the game is out of chance's reach, or does not reward skill", name, variant)
			}
			scores = append(scores, [2]float64{skilled, random})
		}
		if scores[1] == scores[0] || scores[1][0] > scores[0][0] {
			t.Errorf("%s: the hard variant is the same, or easier: %v", name, scores)
		}
	}
}

func TestTheArcadeHasEveryGame(t *testing.T) {
	all := open(t, "arcade-v0")
	for name := range scripts {
		one, start := open(t, name+"-v0"), env.Start{Seed: 7, Task: name}
		_, got := play(t, all, start, 1, randomPolicy(all))
		_, want := play(t, one, start, 1, randomPolicy(one))
		if got.Info.Task != name || !bytes.Equal(got.Observation.Bytes, want.Observation.Bytes) {
			t.Errorf("%s ends otherwise in the arcade", name)
		}
	}
}
