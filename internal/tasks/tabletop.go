package tasks

import (
	"math"
	"math/rand/v2"

	"github.com/burnish-rl/burnish/env"
)

// Tabletop is the name of the environment that has a Demonstrator.
const Tabletop = "tabletop-v0"

// Lengths are in sides of the table.
const (
	handSpeed = 0.2 // the most along one axis in a step
	handReach = 0.1
	binRadius = 0.15
)

// Each thing that moves has a channel to itself, and nothing saturates, so the picture loses no position.
const (
	handChannel = 1

	binShade, blockShade    = 48, 200
	emptyShade, closedShade = 120, 200
)

const noBlock = -1

// spot is a place on the table, from 0 to 1 eastwards and southwards.
type spot struct{ x, y float64 }

func (s spot) distance(to spot) float64 { return math.Hypot(to.x-s.x, to.y-s.y) }

var (
	blockKinds = [...]struct {
		name    string
		channel int
	}{{"red", 0}, {"blue", 2}}
	bins = [...]struct {
		name string
		spot
	}{{"nw", spot{0.1, 0.1}}, {"ne", spot{0.9, 0.1}}, {"sw", spot{0.1, 0.9}}, {"se", spot{0.9, 0.9}}}
)

// errands names the tasks: each block, to each bin.
func errands() (names []string) {
	for _, block := range blockKinds {
		for _, bin := range bins {
			names = append(names, block.name+"-"+bin.name)
		}
	}
	return names
}

func errand(task int) (block int, bin spot) { return task / len(bins), bins[task%len(bins)].spot }

func tabletopEntry() env.Entry {
	return entry(Tabletop, "pick up a block and drop it in a bin, from pixels, with no reward on the way", 20, []env.Option{
		{Name: "pixels", Default: "8", Help: "the side of the picture"},
		taskOption("the block and the bin, such as red-nw,"),
	}, func(o env.Options) (design, error) {
		side, err := o.Int("pixels", 6, 128)
		if err != nil {
			return design{}, err
		}
		return design{
			world: &tabletop{camera: newCamera(side)}, tasks: errands(), reward: goalReward,
			action:      symmetric([]string{"east", "south", "grip"}, 1, 1, 1),
			observation: env.Space{Kind: env.KindBytes, Shape: []int{side, side, 3}},
		}, nil
	})
}

type tabletop struct {
	camera
	task   int
	hand   spot
	blocks [len(blockKinds)]spot
	held   int
}

func (t *tabletop) reset(task int, _ uint64, random *rand.Rand) {
	t.task, t.held, t.hand = task, noBlock, spot{random.Float64(), random.Float64()}
	for i := range t.blocks {
		for again := true; again; again = !t.roomFor(i) {
			t.blocks[i] = spot{0.1 + 0.8*random.Float64(), 0.1 + 0.8*random.Float64()}
		}
	}
}

// roomFor reports whether a block is clear of the hand, the bins and the blocks before it.
func (t *tabletop) roomFor(block int) bool {
	at := t.blocks[block]
	nearest := at.distance(t.hand)
	for _, bin := range bins {
		nearest = min(nearest, at.distance(bin.spot))
	}
	for _, other := range t.blocks[:block] {
		nearest = min(nearest, at.distance(other))
	}
	return nearest > binRadius+handReach
}

// step lets go before the move and grasps after it.
func (t *tabletop) step(a env.Action, _ *rand.Rand) (float64, bool) {
	closed := a.Floats[2] > 0
	if !closed {
		t.held = noBlock
	}
	t.hand = spot{clamp(t.hand.x+handSpeed*float64(a.Floats[0]), 0, 1), clamp(t.hand.y+handSpeed*float64(a.Floats[1]), 0, 1)}
	if closed && t.held == noBlock {
		nearest := handReach
		for i, block := range t.blocks {
			if d := block.distance(t.hand); d < nearest {
				t.held, nearest = i, d
			}
		}
	}
	if t.held != noBlock {
		t.blocks[t.held] = t.hand
	}
	if block, bin := errand(t.task); t.held != block && t.blocks[block].distance(bin) < binRadius {
		return 1, true
	}
	return 0, false
}

func (t *tabletop) show(s *env.Step) {
	image := append(s.Observation.Bytes[:0], t.empty...)
	for i, block := range t.blocks {
		t.draw(image, block, blockKinds[i].channel, blockShade)
	}
	if t.held == noBlock {
		t.draw(image, t.hand, handChannel, emptyShade)
	} else {
		t.draw(image, t.hand, handChannel, closedShade)
	}
	s.Observation.Bytes = image
}

// camera looks down on the table. The centres of its outermost pixels lie on the table's edges.
type camera struct {
	side int
	// radius is that of a thing, in pixels. A whole number keeps its centre of brightness exact between pixels.
	radius float64
	// empty is the picture of the bins alone.
	empty []byte
}

func newCamera(side int) camera {
	c := camera{side: side, radius: float64(max(side/10, 1)), empty: make([]byte, side*side*3)}
	for _, bin := range bins {
		for channel := range 3 {
			c.draw(c.empty, bin.spot, channel, binShade)
		}
	}
	return c
}

// draw adds a blot that fades linearly along each axis.
func (c *camera) draw(image []byte, at spot, channel int, shade float64) {
	last := float64(c.side - 1)
	cx, cy := at.x*last, at.y*last
	for y := max(math.Ceil(cy-c.radius), 0); y <= min(cy+c.radius, last); y++ {
		for x := max(math.Ceil(cx-c.radius), 0); x <= min(cx+c.radius, last); x++ {
			share := (1 - math.Abs(x-cx)/c.radius) * (1 - math.Abs(y-cy)/c.radius)
			image[3*(int(y)*c.side+int(x))+channel] += byte(math.Round(shade * max(share, 0)))
		}
	}
}

// find is the reverse of draw. At the table's edge, where a large blot is cut off, it errs inwards.
func (c *camera) find(image []byte, channel int) (at spot, shade float64) {
	var sum float64
	for pixel := range c.side * c.side {
		light := float64(image[3*pixel+channel]) - float64(c.empty[3*pixel+channel])
		at.x, at.y, sum = at.x+light*float64(pixel%c.side), at.y+light*float64(pixel/c.side), sum+light
	}
	scale := max(sum, 1) * float64(c.side-1)
	return spot{at.x / scale, at.y / scale}, sum / (c.radius * c.radius)
}
