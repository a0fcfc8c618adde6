package tasks

import (
	"errors"
	"math"
	"math/rand/v2"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/objective"
)

// The maps of the maze: # is a wall, S the start, and a small letter a goal.
var (
	smallMaze = []string{
		"#####",
		"#S.a#",
		"###.#",
		"#c.b#",
		"#####",
	}
	mediumMaze = []string{
		"#########",
		"#S..#..a#",
		"#.#...#.#",
		"#..##.###",
		"##.#....#",
		"#b.#.##c#",
		"#########",
	}
	largeMaze = []string{
		"#############",
		"#S...#.....a#",
		"#.##.#.###.##",
		"#..#.....#..#",
		"##.####.###.#",
		"#....#...d#.#",
		"#.##.#.####.#",
		"#b.#...#c...#",
		"#############",
	}
	mazes = [][]string{smallMaze, mediumMaze, largeMaze}
)

const mazeName = "point-maze-v0"

// Lengths are in cells, and time in steps.
const (
	mazePush   = 0.1
	mazeDrag   = 0.4
	mazeSpeed  = mazePush / mazeDrag // the most along one axis
	ballRadius = 0.1
	goalRadius = 0.45
)

func mazeEntry() env.Entry {
	return entry(mazeName, "push a ball through a maze to one of several goals, with no reward on the way", 200, []env.Option{
		{Name: "layout", Default: "small", Help: "small, medium or large"},
		{Name: "start", Default: "fixed", Help: "fixed, or random: any free cell but the goal's"},
		{Name: "relabel", Default: "true", Help: "each step also tells its reward for every goal, for sharing data"},
		taskOption("the goal, such as goal-a,"),
	}, newMaze)
}

type maze struct {
	rows        []string
	randomStart bool
	start       point
	goals, free []point

	goal            point
	position, speed [2]float64

	// labels has the names of each goal's two metrics, if steps carry them.
	labels  [][2]string
	metrics map[string]float64
}

func newMaze(o env.Options) (design, error) {
	layout, badLayout := choice(o, "layout", "small", "medium", "large")
	start, badStart := choice(o, "start", "fixed", "random")
	relabel, badRelabel := o.Bool("relabel")
	if err := errors.Join(badLayout, badStart, badRelabel); err != nil {
		return design{}, err
	}
	m := &maze{rows: mazes[layout], randomStart: start == 1}
	marked := map[rune]point{}
	for y, row := range m.rows {
		for x, mark := range row {
			if mark != '#' {
				m.free, marked[mark] = append(m.free, point{x, y}), point{x, y}
			}
		}
	}
	m.start = marked['S']
	width, height := float64(len(m.rows[0])), float64(len(m.rows))
	d := design{world: m, action: symmetric([]string{"push-x", "push-y"}, 1, 1), reward: goalReward, observation: env.Space{
		Kind: env.KindFloats, Shape: []int{6}, Labels: []string{"x", "y", "speed-x", "speed-y", "goal-x", "goal-y"},
		Low: []float64{0, 0, -1, -1, 0, 0}, High: []float64{width, height, 1, 1, width, height},
	}}
	for _, mark := range "abcd" {
		if goal, ok := marked[mark]; ok {
			m.goals, d.tasks = append(m.goals, goal), append(d.tasks, "goal-"+string(mark))
		}
	}
	if relabel {
		m.metrics = map[string]float64{}
		for _, task := range d.tasks {
			m.labels = append(m.labels, [2]string{objective.RewardMetric + task, objective.EndMetric + task})
		}
	}
	return d, nil
}

func (m *maze) reset(task int, _ uint64, random *rand.Rand) {
	m.goal = m.goals[task]
	cell := m.start
	for again := m.randomStart; again; again = cell == m.goal {
		cell = m.free[random.IntN(len(m.free))]
	}
	m.position = [2]float64{float64(cell.x) + 0.25 + random.Float64()/2, float64(cell.y) + 0.25 + random.Float64()/2}
	m.speed = [2]float64{}
}

// step moves along one axis at a time, so that the ball slides along a wall that it hits.
func (m *maze) step(a env.Action, _ *rand.Rand) (float64, bool) {
	for axis, push := range a.Floats {
		m.speed[axis] += mazePush*float64(push) - mazeDrag*m.speed[axis]
		moved := m.position
		moved[axis] += m.speed[axis]
		if m.blocked(moved) {
			m.speed[axis] = 0
		} else {
			m.position = moved
		}
	}
	reward := m.earned(m.goal)
	return reward, reward > 0
}

// earned is 1 where the ball is at a goal, which ends an episode that has it.
func (m *maze) earned(goal point) float64 {
	if math.Hypot(m.position[0]-float64(goal.x)-0.5, m.position[1]-float64(goal.y)-0.5) < goalRadius {
		return 1
	}
	return 0
}

func (m *maze) relabel() map[string]float64 {
	for i, names := range m.labels {
		reward := m.earned(m.goals[i])
		m.metrics[names[0]], m.metrics[names[1]] = reward, reward
	}
	return m.metrics
}

func (m *maze) blocked(at [2]float64) bool {
	left, right := int(at[0]-ballRadius), int(at[0]+ballRadius)
	above, below := m.rows[int(at[1]-ballRadius)], m.rows[int(at[1]+ballRadius)]
	return above[left] == '#' || above[right] == '#' || below[left] == '#' || below[right] == '#'
}

func (m *maze) show(s *env.Step) {
	showFloats(s, m.position[0], m.position[1], m.speed[0]/mazeSpeed, m.speed[1]/mazeSpeed, float64(m.goal.x)+0.5, float64(m.goal.y)+0.5)
}
