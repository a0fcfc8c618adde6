package tasks

import (
	"math"
	"math/rand/v2"

	"github.com/burnish-rl/burnish/env"
)

// controlEntries have Gymnasium's constants, integrators, limits and seeded starts.
func controlEntries() []env.Entry {
	return []env.Entry{
		entry("CartPole-v1", "balance a pole on a cart, as in Gymnasium", 500, nil, func(env.Options) (design, error) {
			return design{
				world:       new(cartPole),
				action:      choices("left", "right"),
				observation: symmetric([]string{"position", "velocity", "angle", "angular-velocity"}, 2*trackEnd, env.Unbounded, 2*fallAngle, env.Unbounded),
				reward:      env.Reward{Name: "1 for each step"},
			}, nil
		}),
		entry("Acrobot-v1", "swing a double pendulum above the bar, as in Gymnasium", 500, nil, func(env.Options) (design, error) {
			return design{
				world:       new(acrobot),
				action:      choices("torque-1", "torque0", "torque+1"),
				observation: symmetric([]string{"cos1", "sin1", "cos2", "sin2", "angular-velocity1", "angular-velocity2"}, 1, 1, 1, 1, shoulderSpeed, elbowSpeed),
				reward:      env.Reward{Name: "-1 for each step before the goal"},
			}, nil
		}),
		entry("Pendulum-v1", "swing a pendulum up and hold it, as in Gymnasium", 200, nil, func(env.Options) (design, error) {
			return design{
				world:       new(pendulum),
				action:      symmetric([]string{"torque"}, 2),
				observation: symmetric([]string{"cos", "sin", "angular-velocity"}, 1, 1, pendulumSpeed),
				reward:      env.Reward{Name: "-(angle² + 0.1 speed² + 0.001 torque²)"},
			}, nil
		}),
	}
}

const (
	trackEnd      = 2.4                // metres
	fallAngle     = 12 * math.Pi / 180 // radians
	shoulderSpeed = 4 * math.Pi        // radians a second, as are the next
	elbowSpeed    = 9 * math.Pi
	pendulumSpeed = 8
)

// cartPole is the system of Barto, Sutton and Anderson (1983), without friction, in Euler steps.
type cartPole struct{ x, speed, angle, spin float64 }

func (c *cartPole) reset(_ int, seed uint64, _ *rand.Rand) {
	r := newNumpyRandom(seed)
	*c = cartPole{r.within(0.05), r.within(0.05), r.within(0.05), r.within(0.05)}
}

func (c *cartPole) step(a env.Action, _ *rand.Rand) (float64, bool) {
	const gravity, poleMass, mass, halfLength, push, dt = 9.8, 0.1, 1.1, 0.5, 10, 0.02
	sin, cos := math.Sincos(c.angle)
	drive := (push*float64(2*a.Index-1) + poleMass*halfLength*c.spin*c.spin*sin) / mass
	turn := (gravity*sin - cos*drive) / (halfLength * (4.0/3 - poleMass*cos*cos/mass))
	*c = cartPole{
		x: c.x + dt*c.speed, speed: c.speed + dt*(drive-poleMass*halfLength*turn*cos/mass),
		angle: c.angle + dt*c.spin, spin: c.spin + dt*turn,
	}
	return 1, math.Abs(c.x) > trackEnd || math.Abs(c.angle) > fallAngle
}

func (c *cartPole) show(s *env.Step) { showFloats(s, c.x, c.speed, c.angle, c.spin) }

// acrobot holds the angles of the shoulder and the elbow, and then their speeds.
type acrobot [4]float64

func (b *acrobot) reset(_ int, seed uint64, _ *rand.Rand) {
	r := newNumpyRandom(seed)
	for i := range b {
		b[i] = float64(float32(r.within(0.1)))
	}
}

// slope is the equation of motion in Sutton and Barto's book, for links of unit
// length, mass and inertia whose centres of mass are at their middles.
func (b acrobot) slope(torque float64) acrobot {
	const gravity = 9.8
	sin, cos := math.Sincos(b[1])
	d1, d2 := 3.5+cos, 1.25+cos/2
	phi2 := gravity / 2 * math.Sin(b[0]+b[1])
	phi1 := -sin*b[3]*(b[3]/2+b[2]) + 1.5*gravity*math.Sin(b[0]) + phi2
	elbow := (torque + d2/d1*phi1 - b[2]*b[2]*sin/2 - phi2) / (1.25 - d2*d2/d1)
	return acrobot{b[2], b[3], -(d2*elbow + phi1) / d1, elbow}
}

func (b acrobot) plus(t float64, slope acrobot) acrobot {
	for i := range b {
		b[i] += t * slope[i]
	}
	return b
}

// step is one fourth-order Runge-Kutta step.
func (b *acrobot) step(a env.Action, _ *rand.Rand) (float64, bool) {
	const dt = 0.2
	torque := float64(a.Index - 1)
	k1 := b.slope(torque)
	k2 := b.plus(dt/2, k1).slope(torque)
	k3 := b.plus(dt/2, k2).slope(torque)
	k4 := b.plus(dt, k3).slope(torque)
	n := b.plus(dt/6, k1.plus(2, k2).plus(2, k3).plus(1, k4))
	*b = acrobot{wrapAngle(n[0]), wrapAngle(n[1]), clamp(n[2], -shoulderSpeed, shoulderSpeed), clamp(n[3], -elbowSpeed, elbowSpeed)}
	if height := -math.Cos(b[0]) - math.Cos(b[0]+b[1]); height > 1 {
		return 0, true
	}
	return -1, false
}

func (b *acrobot) show(s *env.Step) {
	sin1, cos1 := math.Sincos(b[0])
	sin2, cos2 := math.Sincos(b[1])
	showFloats(s, cos1, sin1, cos2, sin2, b[2], b[3])
}

// pendulum is a rod of unit length and mass. Its angle is zero when it is upright.
type pendulum struct{ angle, spin float64 }

func (p *pendulum) reset(_ int, seed uint64, _ *rand.Rand) {
	r := newNumpyRandom(seed)
	*p = pendulum{r.within(math.Pi), r.within(1)}
}

func (p *pendulum) step(a env.Action, _ *rand.Rand) (float64, bool) {
	const gravity, dt = 10, 0.05
	// As in NumPy, a product of the torque and a constant stays in float32.
	torque, lean := a.Floats[0], wrapAngle(p.angle)
	cost := lean*lean + 0.1*p.spin*p.spin + float64(0.001*(torque*torque))
	p.spin = clamp(p.spin+dt*(1.5*gravity*math.Sin(p.angle)+float64(3*torque)), -pendulumSpeed, pendulumSpeed)
	p.angle += dt * p.spin
	return -cost, false
}

func (p *pendulum) show(s *env.Step) {
	sin, cos := math.Sincos(p.angle)
	showFloats(s, cos, sin, p.spin)
}

// wrapAngle returns the same direction between -π and π.
func wrapAngle(a float64) float64 { return a - 2*math.Pi*math.Round(a/(2*math.Pi)) }
