package model

import (
	"math/rand/v2"
	"slices"

	"github.com/burnish-rl/burnish/env"
)

// Batch is a network's input: scaled observations and their legal actions. Its
// zero value is ready, and it reuses its memory. Keep it unchanged until the
// tape that read it has run Backward.
//
// A discrete action is a column. Without sites that is its index. With sites the
// columns of a row are its legal pairs of rule and site, in order, so they do not
// depend on the other rows. A row with no legal action, as at the end of an
// episode, has column 0 legal.
type Batch struct {
	Rows, Width int
	// Mask has Width elements for each row. It is nil when all are legal.
	Mask []bool
	// Tasks has each row's index among Architecture.Tasks.
	Tasks []int32

	spaces        *Spaces
	vector, image []float32
	graph         graphBatch
	pairs         pairBatch
	mask          []bool
}

// pairBatch lists the legal pairs of rule and site, row after row.
type pairBatch struct {
	// starts has, for each row and rule, its first pair, and then the number of pairs.
	starts []int32
	// rows, rules and locations describe each pair. Its group is its place in starts.
	rows, rules, locations, groups []int32
	// places has placeFeatures numbers for each pair.
	places []float32
	// members and nodes list, side by side, a pair and a node of its site.
	members, nodes []int32
	// columns has the pair for each row and column, and 0 for padding.
	columns []int32
	// legalRules has an element for each row and rule.
	legalRules []bool
}

// placeFeatures describe a site among those of its rule: whether it is the first,
// whether it is the last, how far along it is, how many there are, and its size.
const placeFeatures = 5

// Gather fills the batch from slots.
func (b *Batch) Gather(s *States, slots []int32, scalers *Scalers) {
	sp := s.spaces
	b.spaces, b.Rows, b.Width, b.Mask = sp, len(slots), 0, nil
	b.Tasks = resize(b.Tasks, b.Rows)
	for i, slot := range slots {
		b.Tasks[i] = s.Task(int(slot))
	}
	if sp.Columns > 0 {
		b.vector = resize(b.vector, b.Rows*sp.Columns)
		for i, slot := range slots {
			s.vector(row(b.vector, i, sp.Columns), int(slot))
		}
		scalers.Observation.apply(b.vector, sp.Columns)
	}
	if p := sp.image; p != nil {
		b.image = resize(b.image, b.Rows*p.Size)
		for i, slot := range slots {
			s.numbers(row(b.image, i, p.Size), int(slot), p, scalers.Observation.Pixel)
		}
	}
	switch {
	case sp.Sited():
		b.gatherPairs(s, slots)
	case !sp.Continuous():
		b.gatherMasks(s, slots)
	}
	if sp.HasGraph() {
		b.graph.reset()
		for i, slot := range slots {
			sites, first := b.graph.add(&s.graphs[slot], sp.graph.Space.Graph, i)
			b.addSites(i, sites, first)
		}
		scalers.Observation.Graph.apply(&b.graph)
	}
}

func (b *Batch) gatherMasks(s *States, slots []int32) {
	b.Width = b.spaces.Action.N
	masked := slices.ContainsFunc(slots, func(slot int32) bool {
		return slices.Max(row(s.illegal, int(slot), s.maskBytes)) != 0
	})
	if !masked {
		return
	}
	b.mask = resize(b.mask, b.Rows*b.Width)
	b.Mask = b.mask
	for i, slot := range slots {
		bits, legal := row(s.illegal, int(slot), s.maskBytes), row(b.mask, i, b.Width)
		for a := range legal {
			legal[a] = bits[a/8]>>(a%8)&1 == 0
		}
		if !slices.Contains(legal, true) {
			legal[0] = true
		}
	}
}

func (b *Batch) gatherPairs(s *States, slots []int32) {
	p := &b.pairs
	for _, ints := range [...]*[]int32{&p.starts, &p.rows, &p.rules, &p.locations, &p.groups, &p.members, &p.nodes} {
		*ints = (*ints)[:0]
	}
	p.places, p.legalRules = p.places[:0], p.legalRules[:0]
	for i, slot := range slots {
		counts, first := row(s.sites, int(slot), s.rules), len(p.rows)
		none := slices.Max(counts) == 0
		for rule, count := range counts {
			if none && rule == 0 {
				count = 1
			}
			p.addRule(int32(i), int32(rule), count)
		}
		b.Width = max(b.Width, len(p.rows)-first)
	}
	p.starts = append(p.starts, int32(len(p.rows)))

	b.mask, p.columns = resize(b.mask, b.Rows*b.Width), resize(p.columns, b.Rows*b.Width)
	b.Mask = b.mask
	clear(b.mask)
	clear(p.columns)
	for pair, i := range p.rows {
		at := int(i)*b.Width + pair - int(p.starts[int(i)*s.rules])
		b.mask[at], p.columns[at] = true, int32(pair)
	}
}

func (p *pairBatch) addRule(batchRow, rule, count int32) {
	group := int32(len(p.starts))
	p.starts, p.legalRules = append(p.starts, int32(len(p.rows))), append(p.legalRules, count > 0)
	if count == 0 {
		return
	}
	many := logCount(int(count))
	for l := range count {
		p.rows, p.rules = append(p.rows, batchRow), append(p.rules, rule)
		p.locations, p.groups = append(p.locations, l), append(p.groups, group)
		p.places = append(p.places, indicator(l == 0), indicator(l == count-1), float32(l)/float32(count), many, 0)
	}
}

func indicator(b bool) float32 {
	if b {
		return 1
	}
	return 0
}

// addSites joins a graph's sites to the pairs of its row, and passes over the illegal ones.
func (b *Batch) addSites(batchRow int, sites []int32, firstNode int32) {
	p := &b.pairs
	for len(sites) > 0 {
		action, nodes := env.Action{Index: int(sites[0]), Location: int(sites[1])}, sites[3:3+sites[2]]
		sites = sites[3+len(nodes):]
		column := b.Column(batchRow, action)
		if column < 0 {
			continue
		}
		pair := p.columns[batchRow*b.Width+int(column)]
		row(p.places, int(pair), placeFeatures)[placeFeatures-1] = logCount(len(nodes))
		for _, node := range nodes {
			p.members, p.nodes = append(p.members, pair), append(p.nodes, firstNode+node)
		}
	}
}

// ruleStarts gives the first pair of each rule of a row, and then the first of the next row.
func (b *Batch) ruleStarts(batchRow int) []int32 {
	rules := b.spaces.Action.N
	return b.pairs.starts[batchRow*rules : (batchRow+1)*rules+1]
}

// Column finds an action among a row's columns. With sites, an illegal action has none, and gives -1.
func (b *Batch) Column(batchRow int, a env.Action) int32 {
	if !b.spaces.Sited() {
		return int32(a.Index)
	}
	starts := b.ruleStarts(batchRow)
	if a.Index < 0 || a.Index >= len(starts)-1 || a.Location < 0 || a.Location >= int(starts[a.Index+1]-starts[a.Index]) {
		return -1
	}
	return starts[a.Index] - starts[0] + int32(a.Location)
}

// Action is the reverse of Column.
func (b *Batch) Action(batchRow int, column int32) env.Action {
	if !b.spaces.Sited() {
		return env.Action{Index: int(column)}
	}
	pair := b.pairs.columns[batchRow*b.Width+int(column)]
	return env.Action{Index: int(b.pairs.rules[pair]), Location: int(b.pairs.locations[pair])}
}

// RandomColumn draws a legal action as env.Space.Sample does: the rule
// uniformly, and then the site.
func RandomColumn(b *Batch, batchRow int, rng *rand.Rand) int32 {
	switch {
	case b.spaces.Sited():
		rule, starts := drawLegal(row(b.pairs.legalRules, batchRow, b.spaces.Action.N), rng), b.ruleStarts(batchRow)
		return starts[rule] - starts[0] + rng.Int32N(starts[rule+1]-starts[rule])
	case b.Mask != nil:
		return int32(drawLegal(row(b.Mask, batchRow, b.Width), rng))
	}
	return rng.Int32N(int32(b.Width))
}

func drawLegal(legal []bool, rng *rand.Rand) int {
	n := 0
	for _, ok := range legal {
		if ok {
			n++
		}
	}
	skip := rng.IntN(n)
	return slices.IndexFunc(legal, func(ok bool) bool {
		if ok {
			skip--
		}
		return skip < 0
	})
}
