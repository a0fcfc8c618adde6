package learn

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/objective"
)

// Exchange gives each task the logged steps that are not its own labelled ones, as that task would
// have had them (Kumar 2023, section 7.2.2). No state is copied: a step is relabelled as it is drawn.
type Exchange struct {
	*run
	takers   []taker
	arrivals arrivals
	offer    Offer
	// shown holds a state of each task, whose goal a shared step takes.
	shown model.Batch
}

// taker is one task's side of an Exchange.
type taker struct {
	told *outcomes
	// own lists its labelled steps. Of its pool, the steps that it may take, the first `labelled` have a reward.
	own, pool []int32
	labelled  int
	// least is the unscaled reward of an unlabelled step.
	least float32
	// returns is buffer.returns under this task.
	returns []float32
}

// Offer is a step for each row of a batch, relabelled for that row's task. Each is one step long.
type Offer struct {
	Batch
	// Open marks the rows that have a step to take. The others, such as an environment's, repeat the batch's.
	Open []bool
	// Unlabelled marks those whose reward is not known, and stands in Rewards as the task's least.
	Unlabelled []bool
}

// Exchange prepares the sharing of the datasets' steps, and has choose called on each batch before
// any other revision. With unlabelled set, a step whose reward in a task is not known is offered too, at
// minReward or the task's least known reward, whichever is lower.
func (l *Learner) Exchange(unlabelled bool, minReward float32, choose func(*Exchange, *Batch)) (*Exchange, error) {
	r := l.run
	if r.labels == nil {
		return nil, fault.Inputf("--share passes logged steps between tasks, and this run has none; give --data")
	}
	x := &Exchange{run: r, takers: make([]taker, max(len(r.heads.names), 1))}
	x.arrivals = findArrivals(r.memory, r.labels, len(x.takers))
	steps := slices.Concat(r.memory.usable, r.labels.unlabelled)
	slices.Sort(steps)
	for task := range x.takers {
		x.takers[task].told = new(outcomes)
		if task < len(r.heads.names) {
			x.takers[task].told = cmp.Or(r.labels.told[r.heads.names[task]], x.takers[task].told)
		}
		if task < len(r.labels.examples) { // the others are an environment's
			x.fillPool(int32(task), steps, unlabelled, minReward)
		}
	}
	l.revisions = slices.Insert(l.revisions, 0, func(b *Batch) { choose(x, b) })
	return x, x.review(unlabelled)
}

// outcome is a step's unscaled reward under a task, and whether it ends that task. Where a dataset
// does not tell the end, all tasks end alike, except that one's arrival ends no other that earns nothing special by it.
func (x *Exchange) outcome(task, slot int32) (reward float32, labelled, ends, endKnown bool) {
	s, told, own := &x.memory.steps[slot], x.takers[task].told, x.labels.owners[slot] == task
	if own && s.Next != none {
		return s.Reward, true, s.Terminal, true
	}
	reward, labelled = toldAt(told.rewards, slot)
	if end, ok := toldAt(told.ends, slot); ok && !own {
		return reward, labelled, end == 1 || x.labels.stuck[slot], true
	}
	if !own && s.Terminal && x.arrivals.slots[slot] && (!labelled || reward <= x.arrivals.usual[task]) {
		return reward, labelled, false, true
	}
	return reward, labelled, s.Terminal, own || labelled || !s.Terminal || x.labels.stuck[slot]
}

func (x *Exchange) fillPool(task int32, steps []int32, unlabelled bool, minReward float32) {
	t, scaler := &x.takers[task], &x.memory.scalers.Reward
	t.least = minReward
	for _, slot := range steps {
		reward, labelled, _, _ := x.outcome(task, slot)
		if !labelled {
			continue
		}
		if t.least = min(t.least, reward); x.labels.owners[slot] == task && x.memory.steps[slot].Next != none {
			t.own = append(t.own, slot)
		} else {
			t.pool = append(t.pool, slot)
		}
	}
	t.labelled = len(t.pool)
	// An end cuts off later rewards. Where those are negative, another task's end would look like a way out.
	endsPay := scaler.Apply(float64(t.least)) < 0 && x.gamma > 0
	for _, slot := range steps {
		if _, labelled, _, endKnown := x.outcome(task, slot); unlabelled && !labelled && (endKnown || !endsPay) {
			t.pool = append(t.pool, slot)
		}
	}
	t.returns = make([]float32, x.memory.logged)
	for from, to := 0, 1; to <= len(steps); to++ {
		if to == len(steps) || steps[to] != steps[to-1]+1 {
			x.sumStretch(task, steps[from:to])
			from = to
		}
	}
}

// sumStretch is buffer.settle for consecutive steps under a task, with its least reward where none is known.
func (x *Exchange) sumStretch(task int32, steps []int32) {
	t, total := &x.takers[task], float32(0)
	for _, slot := range steps {
		reward, labelled, _, _ := x.outcome(task, slot)
		if !labelled {
			reward = t.least
		}
		t.returns[slot] = x.memory.scalers.Reward.Apply(float64(reward))
		total += t.returns[slot]
	}
	sum := min(total, 0)
	if x.gamma < 1 {
		sum /= float32(len(steps)) * (1 - x.gamma)
	}
	for _, slot := range slices.Backward(steps) {
		if _, _, ends, endKnown := x.outcome(task, slot); ends && endKnown {
			sum = 0
		}
		sum = t.returns[slot] + x.gamma*sum
		t.returns[slot] = sum
	}
}

// review refuses a run in which nothing can be shared, and tells what is.
func (x *Exchange) review(unlabelled bool) error {
	method, names := x.values.Word("share"), x.heads.names
	var empty []string
	guessed, least := 0, float32(math.Inf(1))
	for task, t := range x.takers {
		if len(t.pool) == 0 && len(t.own) > 0 && task < len(names) {
			empty = append(empty, names[task])
		}
		if len(t.pool) > t.labelled {
			guessed, least = guessed+len(t.pool)-t.labelled, min(least, t.least)
		}
	}
	switch some := slices.ContainsFunc(x.takers, func(t taker) bool { return len(t.pool) > 0 }); {
	case !some && len(names) > 1 && !unlabelled:
		return fault.Inputf("--share %s needs each step's reward in the other tasks, as the metric %q, and the data have none%s; log it, or give --share uds, which needs none",
			method, objective.RewardMetric+names[0], x.otherNames())
	case !some && !unlabelled && len(x.labels.unlabelled) > 0:
		return fault.Inputf("--share %s passes on steps with rewards, and those of one task have no other to go to; --share uds learns from the %d without one", method, len(x.labels.unlabelled))
	case !some && !x.heads.on:
		x.note("--share %s has nothing to share: without --task-input or --task-heads all episodes are one task, and every reward is known%s",
			method, strings.Repeat("; a policy to start from must have been trained with one of them", one(x.Pretrained)))
	case !some:
		x.note("--share %s has nothing to share: this run has one task, and every reward is known", method)
	case len(empty) > 0:
		x.note("no other step has the metric %q, so that task learns from its own alone; --share uds needs no such reward", objective.RewardMetric+empty[0])
	}
	if guessed > 0 && least < 0 && method != "predict" {
		x.note("steps with no known reward count as the least of their task, down to %.4g; if that is a rare loss, --reward-clip bounds it", least)
	}
	return nil
}

// otherNames points to rewards that the data tell under a name that no episode has, as after a slip of the hand.
func (x *Exchange) otherNames() string {
	for _, name := range slices.Sorted(maps.Keys(x.labels.told)) {
		if !slices.Contains(x.heads.names, name) {
			return fmt.Sprintf(" (they have it for %q, which is no episode's task)", name)
		}
	}
	return ""
}

// Tasks is the number of tasks, which States.Tasks counts from 0.
func (x *Exchange) Tasks() int { return len(x.takers) }

// Unlabelled reports whether any step without a reward may be offered.
func (x *Exchange) Unlabelled() bool {
	return slices.ContainsFunc(x.takers, func(t taker) bool { return len(t.pool) > t.labelled })
}

// Offer draws a step for each row of a batch. It uses the batch's tape, and lasts until the next call.
func (x *Exchange) Offer(b *Batch) *Offer {
	o := x.begin(b)
	for i, slot := range b.Slots {
		pool := x.takers[b.States.Tasks[i]].pool
		open := int(slot) < x.memory.logged && len(pool) > 0
		if open {
			slot = pool[b.Rand.IntN(len(pool))]
		}
		x.add(b.States.Tasks[i], slot, open)
	}
	x.show(&o.Batch, b.States.Tasks, o.Open)
	return o
}

// Labelled draws steps whose rewards are known, as many for each task, to learn those rewards from.
func (x *Exchange) Labelled(b *Batch, rows int) *Batch {
	b.reset()
	o, tasks := x.begin(b), b.Tape.Ints(rows)
	for i := 0; i < rows; {
		tasks[i] = b.Rand.Int32N(int32(len(x.takers)))
		t := &x.takers[tasks[i]]
		if len(t.own) == 0 { // a task of the environment alone
			continue
		}
		if at := b.Rand.IntN(len(t.own) + t.labelled); at < len(t.own) {
			x.add(tasks[i], t.own[at], true)
		} else {
			x.add(tasks[i], t.pool[at-len(t.own)], true)
		}
		i++
	}
	x.show(&o.Batch, tasks, o.Open)
	return &o.Batch
}

func (x *Exchange) begin(b *Batch) *Offer {
	o := &x.offer
	o.Tape, o.Rand, o.meter, o.used, o.fixed = b.Tape, b.Rand, b.meter, 0, b.fixed
	o.Slots, o.Rewards, o.Discounts, o.Returns = o.Slots[:0], o.Rewards[:0], o.Discounts[:0], o.Returns[:0]
	o.Open, o.Unlabelled = o.Open[:0], o.Unlabelled[:0]
	return o
}

func (x *Exchange) add(task, slot int32, open bool) {
	o, t := &x.offer, &x.takers[task]
	var reward, sum float32
	labelled, ends := true, false
	if open {
		if reward, labelled, ends, _ = x.outcome(task, slot); !labelled {
			reward = t.least
		}
		sum = t.returns[slot]
	}
	o.Slots, o.Open, o.Unlabelled = append(o.Slots, slot), append(o.Open, open), append(o.Unlabelled, !labelled)
	o.Rewards, o.Returns = append(o.Rewards, x.memory.scalers.Reward.Apply(float64(reward))), append(o.Returns, sum)
	o.Discounts = append(o.Discounts, x.gamma*float32(one(!ends)))
}

// Take replaces the marked rows of a batch by those of its Offer.
func (x *Exchange) Take(b *Batch, o *Offer, taken []bool) {
	if !slices.Contains(taken, true) {
		return
	}
	tasks := b.Tape.Ints(len(taken))
	copy(tasks, b.States.Tasks)
	for i, slot := range o.Slots {
		if taken[i] {
			b.Slots[i], b.NextSlots[i] = slot, slot+1
			b.Rewards[i], b.Discounts[i], b.Returns[i] = o.Rewards[i], o.Discounts[i], o.Returns[i]
		}
	}
	x.show(b, tasks, taken)
	b.NextStates.Gather(x.memory.states, b.NextSlots, x.memory.scalers)
	x.relabel(&b.NextStates, tasks, taken)
}

// show gathers the states and actions of a batch's slots.
func (x *Exchange) show(b *Batch, tasks []int32, shared []bool) {
	b.gather(x.memory, b.Slots)
	x.relabel(&b.States, tasks, shared)
}

// relabel gives the shared rows their new tasks, and those tasks' goals.
func (x *Exchange) relabel(states *model.Batch, tasks []int32, shared []bool) {
	copy(states.Tasks, tasks)
	if len(x.labels.goal) == 0 {
		return
	}
	// A scaler changes during a run in an environment, so the goals are scaled afresh.
	x.shown.Gather(x.memory.states, x.labels.examples, x.memory.scalers)
	width := x.spaces.Columns
	for i, task := range tasks {
		if !shared[i] {
			continue
		}
		row, example := states.Vectors()[i*width:], x.shown.Vectors()[int(task)*width:]
		for _, column := range x.labels.goal {
			row[column] = example[column]
		}
	}
}

// Auxiliary makes a network that checkpoints keep, and the policy does not.
func (l *Learner) Auxiliary(arch model.Architecture) (*model.Network, error) {
	net, err := model.NewNetwork(l.Spaces, arch, l.rng)
	if err == nil {
		l.params, l.extra = append(l.params, net.Params), append(l.extra, net.Params)
	}
	return net, err
}
