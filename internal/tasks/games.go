package tasks

import (
	"math/rand/v2"
	"slices"
)

// ball moves a row at each step, and bounces off the sides.
type ball struct{ at, by point }

func (b *ball) turnAtSide() {
	if x := b.at.x + b.by.x; x < 0 || x >= side {
		b.by.x = -b.by.x
	}
}

func (b *ball) draw(p picture) {
	p.paint(b.at, prize)
	p.paint(point{b.at.x - b.by.x, b.at.y - b.by.y}, prizeTrail)
}

// catch ends at the first fruit that the basket misses. Hard fruit falls at a slant.
type catch struct {
	hard   bool
	basket int
	fruit  ball
}

func (g *catch) start(hard bool, random *rand.Rand) {
	g.hard, g.basket = hard, side/2
	g.drop(random)
}

func (g *catch) drop(random *rand.Rand) {
	g.fruit = ball{point{random.IntN(side), 0}, point{0, 1}}
	if g.hard {
		g.fruit.by.x = 2*random.IntN(2) - 1
	}
}

func (g *catch) play(action int, random *rand.Rand) (float64, bool) {
	g.basket = slide(g.basket, 1, action)
	g.fruit.turnAtSide()
	g.fruit.at = g.fruit.at.plus(g.fruit.by)
	if g.fruit.at != (point{g.basket, bottom}) {
		return 0, g.fruit.at.y == bottom
	}
	g.drop(random)
	return 1, false
}

func (g *catch) draw(p picture) {
	p.paint(point{g.basket, bottom}, player)
	g.fruit.draw(p)
}

// bricks ends when the ball passes the bat, which is narrower in the hard game. A cleared wall is rebuilt.
type bricks struct {
	bat, width int
	ball       ball
	wall       [side][side]bool
}

func (g *bricks) start(hard bool, random *rand.Rand) {
	*g = bricks{bat: side/2 - 1, width: 3, ball: ball{point{2 + random.IntN(side-4), 4}, point{2*random.IntN(2) - 1, 1}}}
	if hard {
		g.width = 1
	}
	g.build()
}

func (g *bricks) build() {
	for i := range 3 * side {
		g.wall[1+i/side][i%side] = true
	}
}

func (g *bricks) play(action int, random *rand.Rand) (score float64, lost bool) {
	g.bat = slide(g.bat, g.width, action)
	b := &g.ball
	b.turnAtSide()
	to := b.at.plus(b.by)
	switch {
	case to.y < 0:
	case g.wall[to.y][to.x]:
		g.wall[to.y][to.x], score = false, 1
	case to.y == bottom && to.x >= g.bat && to.x < g.bat+g.width:
		if g.wall == [side][side]bool{} {
			g.build()
		}
		// A random rebound keeps the ball from circling for ever past the last bricks.
		b.by.x = 2*random.IntN(2) - 1
	default:
		b.at = to
		return 0, to.y == bottom
	}
	if b.by.y = -b.by.y; g.wall[b.at.y][to.x] {
		b.by.x = -b.by.x
	} else {
		b.at.x = to.x
	}
	return score, false
}

func (g *bricks) draw(p picture) {
	for i := range g.width {
		p.paint(point{g.bat + i, bottom}, player)
	}
	for i := range side * side {
		if g.wall[i/side][i%side] {
			p.paint(point{i % side, i / side}, dangerTrail)
		}
	}
	g.ball.draw(p)
}

// crossing scores at the top row. That, or a car, puts the walker back at the bottom, so the game is never lost.
// Every other row has a car, and every row in the hard game.
type crossing struct {
	walker point
	cars   []ball
}

func (g *crossing) start(hard bool, random *rand.Rand) {
	g.walker, g.cars = point{side / 2, bottom}, g.cars[:0]
	for y := 1; y < bottom; y++ {
		if hard || y%2 == 1 {
			g.cars = append(g.cars, ball{point{random.IntN(side), y}, point{2*random.IntN(2) - 1, 0}})
		}
	}
}

// along returns where a car is after some steps, or was before them. The road's ends join.
func (b ball) along(steps int) point { return point{(b.at.x + steps*b.by.x + side) % side, b.at.y} }

func (g *crossing) play(action int, _ *rand.Rand) (score float64, lost bool) {
	g.walker.y = min(g.walker.y+heading(action).y, bottom)
	hit := false
	for i := range g.cars {
		car := &g.cars[i]
		car.at = car.along(1)
		hit = hit || g.walker == car.at || g.walker == car.along(-1)
	}
	if g.walker.y == 0 {
		score = 1
	}
	if hit || g.walker.y == 0 {
		g.walker.y = bottom
	}
	return score, false
}

func (g *crossing) draw(p picture) {
	p.paint(g.walker, player)
	for _, car := range g.cars {
		p.paint(car.at, danger)
		p.paint(car.along(-1), dangerTrail)
	}
}

// invaders ends when a bomb hits the cannon or the fleet lands. The cannon has one shot in the air at a time.
// The hard fleet marches twice as fast.
type invaders struct {
	cannon, march int
	pace          float64
	fleet         []point
	// shot and bomb are outside the picture when there is none.
	shot, bomb point
}

var nowhere = point{-1, -1}

func (g *invaders) start(hard bool, random *rand.Rand) {
	g.cannon, g.pace, g.shot, g.bomb = side/2, 0.25, nowhere, nowhere
	if hard {
		g.pace = 0.5
	}
	g.muster(random)
}

func (g *invaders) muster(random *rand.Rand) {
	g.fleet, g.march = g.fleet[:0], 2*random.IntN(2)-1
	for i := range 12 {
		g.fleet = append(g.fleet, point{2 + i%6, i / 6})
	}
}

func (g *invaders) play(action int, random *rand.Rand) (score float64, lost bool) {
	g.cannon = slide(g.cannon, 1, action)
	if action == fire && !g.shot.inside(side) {
		g.shot = point{g.cannon, bottom}
	}
	if g.shot.inside(side) {
		g.shot.y--
	}
	if i := slices.Index(g.fleet, g.shot); i >= 0 {
		g.fleet, g.shot, score = slices.Delete(g.fleet, i, i+1), nowhere, 1
	}
	if len(g.fleet) == 0 {
		g.muster(random)
	}
	if random.Float64() < g.pace {
		lost = g.advance()
	}
	if g.bomb.inside(side) {
		g.bomb.y++
	} else {
		g.bomb = g.fleet[random.IntN(len(g.fleet))]
	}
	return score, lost || g.bomb == point{g.cannon, bottom}
}

// advance moves the fleet sideways, or down at an edge, and reports whether it has landed.
func (g *invaders) advance() (landed bool) {
	by := point{g.march, 0}
	if slices.ContainsFunc(g.fleet, func(ship point) bool { return !ship.plus(by).inside(side) }) {
		by, g.march = point{0, 1}, -g.march
	}
	for i := range g.fleet {
		g.fleet[i] = g.fleet[i].plus(by)
		landed = landed || g.fleet[i].y == bottom
	}
	return landed
}

func (g *invaders) draw(p picture) {
	p.paint(point{g.cannon, bottom}, player)
	p.paint(g.shot, playerTrail)
	p.paint(g.bomb, danger)
	for _, ship := range g.fleet {
		p.paint(ship, prize)
		p.paint(point{ship.x - g.march, ship.y}, prizeTrail)
	}
}

// snake ends when the head meets the body, or in the hard game an edge. Otherwise the edges join.
// The snake keeps going until it is turned, and cannot turn back.
type snake struct {
	hard     bool
	body     []point // from tail to head
	by, food point
}

func (g *snake) start(hard bool, random *rand.Rand) {
	g.hard, g.by = hard, point{1, 0}
	g.body = append(slices.Grow(g.body[:0], side*side), point{3, side / 2}, point{4, side / 2})
	g.serve(random)
}

func (g *snake) serve(random *rand.Rand) {
	for again := true; again; again = slices.Contains(g.body, g.food) {
		g.food = point{random.IntN(side), random.IntN(side)}
	}
}

func (g *snake) play(action int, random *rand.Rand) (float64, bool) {
	if turn := heading(action); turn != (point{}) && turn.plus(g.by) != (point{}) {
		g.by = turn
	}
	head := g.body[len(g.body)-1].plus(g.by)
	if !g.hard {
		head = point{(head.x + side) % side, (head.y + side) % side}
	}
	if !head.inside(side) || slices.Contains(g.body[1:], head) {
		return 0, true
	}
	if head != g.food {
		g.body = append(slices.Delete(g.body, 0, 1), head)
		return 0, false
	}
	if g.body = append(g.body, head); len(g.body) == side*side {
		return 1, true
	}
	g.serve(random)
	return 1, false
}

// draw fades the body towards the tail, which shows the way that it lies.
func (g *snake) draw(p picture) {
	last := len(g.body) - 1
	for i, part := range g.body[:last] {
		p.paint(part, colour{byte(255 - 192*(last-1-i)/last), 0, 0})
	}
	p.paint(g.body[last], player)
	p.paint(g.food, prize)
}
