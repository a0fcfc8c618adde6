package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/zstd"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/target"
)

// Tree is all that one search tried. Its episodes are paths from Nodes[0]. It is stored
// as lines of JSON under zstd, whose checksum shows damage that SQLite would not notice.
type Tree struct {
	Header
	Offers []Offer
	Views  []View
	Nodes  []Node
}

// Header is the environment in whose terms a tree shows its states.
type Header struct {
	Env         string     `json:"env"`
	Observation env.Space  `json:"observation"`
	Action      env.Space  `json:"action"`
	Reward      env.Reward `json:"reward"`
	// Stop is the label of the action that ends an episode and is always legal, if there is one.
	Stop string `json:"stop,omitempty"`
	// Scale turns a Node's Change into a reward.
	Scale float64 `json:"scale"`
}

// Offer is a move that is legal in some of the tree's states.
type Offer struct {
	// Action is one of the labels of the action space.
	Action string      `json:"action"`
	Move   target.Move `json:"move"`
	// Nodes are those of a graph observation that the move would change.
	Nodes []int32 `json:"nodes,omitempty"`
}

// View is what can be seen of a state.
type View struct {
	// Observation has no Sites: Legal stands for them.
	Observation env.Observation `json:"observation"`
	// Legal holds ranges of Offers, each from its first to before its second number. The
	// offers of one action are in the order of their locations.
	Legal [][2]int `json:"legal"`
}

// None stands for a parent, view or offer that a Node does not have.
const None = -1

// The effects of a move, other than a new state.
const (
	NoEffect = "no-effect"
	Repeated = "repeated"
	Failed   = "failed"
)

// Node is a state and the move that led to it. It comes after its parent.
type Node struct {
	Parent int         `json:"parent"`
	Move   target.Move `json:"move,omitzero"`
	// Offer is the legal move of the parent's view that stands for Move.
	Offer  int    `json:"offer"`
	View   int    `json:"view"`
	Effect string `json:"effect,omitempty"`

	// Cost is zero, and Metrics empty, unless the state was measured.
	Cost    float64            `json:"cost,omitempty"`
	Metrics map[string]float64 `json:"metrics,omitempty"`
	// Change is the rise in cost over the last Span moves. A Span of zero means that it is not known.
	Change    float64 `json:"change,omitempty"`
	Span      int     `json:"span,omitempty"`
	Estimated bool    `json:"estimated,omitempty"`
	// Result marks the state that passed the checks and was written.
	Result bool `json:"result,omitempty"`
}

// line is one line of a stored tree. One of its fields is set.
type line struct {
	Header *Header `json:"header,omitempty"`
	Offer  *Offer  `json:"offer,omitempty"`
	View   *View   `json:"view,omitempty"`
	Node   *Node   `json:"node,omitempty"`
}

// window reaches back over several views, each of which is much like the one before.
const window = 2 << 20

// TreeWriter compresses a tree as it is made, so that no view stays in memory.
type TreeWriter struct {
	out           bytes.Buffer
	zstd          *zstd.Encoder
	json          *json.Encoder
	offers, views int
	err           error
}

// NewTreeWriter begins a tree.
func NewTreeWriter(h Header) *TreeWriter {
	w := &TreeWriter{}
	w.zstd, w.err = zstd.NewWriter(&w.out, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(window), zstd.WithAllLitEntropyCompression(true))
	w.json = json.NewEncoder(w.zstd)
	w.write(line{Header: &h})
	return w
}

func (w *TreeWriter) write(l line) {
	if w.err == nil {
		w.err = w.json.Encode(l)
	}
}

// Offer adds an offer and returns its number.
func (w *TreeWriter) Offer(o Offer) int {
	w.write(line{Offer: &o})
	w.offers++
	return w.offers - 1
}

// View adds a view and returns its number.
func (w *TreeWriter) View(v View) int {
	w.write(line{View: &v})
	w.views++
	return w.views - 1
}

// Len is the compressed size so far, short of the last block.
func (w *TreeWriter) Len() int { return w.out.Len() }

// Finish adds the nodes and returns what Save takes.
func (w *TreeWriter) Finish(nodes []Node) ([]byte, error) {
	for i := range nodes {
		w.write(line{Node: &nodes[i]})
	}
	if w.err == nil {
		w.err = w.zstd.Close()
	}
	return w.out.Bytes(), w.err
}

// DecodeTree reads what Finish returned. With headerOnly it stops after the first line.
func DecodeTree(data []byte, headerOnly bool) (*Tree, error) {
	r, err := zstd.NewReader(bytes.NewReader(data), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(window))
	if err != nil {
		return nil, err
	}
	defer r.Close()
	t := &Tree{}
	for lines := json.NewDecoder(r); ; {
		var l line
		switch err := lines.Decode(&l); {
		case errors.Is(err, io.EOF):
			return t, t.check()
		case err != nil:
			return nil, err
		case l.Header != nil:
			if t.Header = *l.Header; headerOnly {
				return t, nil
			}
		case l.Offer != nil:
			t.Offers = append(t.Offers, *l.Offer)
		case l.View != nil:
			t.Views = append(t.Views, *l.View)
		case l.Node != nil:
			t.Nodes = append(t.Nodes, *l.Node)
		}
	}
}

// check makes sure that every number in the tree leads somewhere.
func (t *Tree) check() error {
	if len(t.Nodes) == 0 {
		return errors.New("it has no state")
	}
	for i, n := range t.Nodes {
		if n.Parent >= i || n.Parent < min(i-1, 0) || n.View < None || n.View >= len(t.Views) || n.Offer < None || n.Offer >= len(t.Offers) {
			return fmt.Errorf("state %d refers to what is not there", i)
		}
	}
	for i, v := range t.Views {
		if slices.ContainsFunc(v.Legal, func(r [2]int) bool { return r[0] < 0 || r[1] < r[0] || r[1] > len(t.Offers) }) {
			return fmt.Errorf("view %d refers to what is not there", i)
		}
	}
	return nil
}

// Ends lists the last node of each episode: the search's result, unless that is
// the first state, and then every other state from which nothing was tried.
func Ends(nodes []Node) []int {
	inner := make([]bool, len(nodes))
	for _, n := range nodes[1:] {
		inner[n.Parent] = true
	}
	var ends []int
	for i := 1; i < len(nodes); i++ {
		if nodes[i].Result {
			ends = slices.Insert(ends, 0, i)
		} else if !inner[i] {
			ends = append(ends, i)
		}
	}
	return ends
}

// Path lists the nodes that lead to one, without the first state's.
func (t *Tree) Path(end int) []int {
	var path []int
	for ; end > 0; end = t.Nodes[end].Parent {
		path = append(path, end)
	}
	slices.Reverse(path)
	return path
}

// Change is the rise in cost by a node's move alone, if it is known.
func (t *Tree) Change(node int) (change float64, estimated, known bool) {
	n := &t.Nodes[node]
	switch before := t.Nodes[n.Parent].Cost; {
	case n.Effect == Failed || n.Effect == NoEffect:
		return 0, false, true
	case n.Cost > 0 && before > 0:
		return n.Cost - before, false, true
	case n.Span == 1:
		return n.Change, n.Estimated, true
	}
	return 0, false, false
}

// Legal lists the numbers of the offers that are legal in a view.
func (t *Tree) Legal(view int) (offers []int) {
	for _, r := range t.Views[view].Legal {
		for i := r[0]; i < r[1]; i++ {
			offers = append(offers, i)
		}
	}
	return offers
}
