package nn

import (
	"fmt"
	"math"

	"github.com/burnish-rl/burnish/internal/nn/kernel"
)

// Attention is multi-head scaled dot-product attention (Vaswani et al. 2017).
type Attention struct {
	Query, Key, Value, Out *Linear
	Heads                  int
}

// NewAttention adds the layers name.query, name.key, name.value and name.out to ps.
func NewAttention(ps *Params, name string, dim, heads int) *Attention {
	if heads < 1 || dim < 1 || dim%heads != 0 {
		panic(fmt.Sprintf("nn: %s cannot split %d columns into %d heads", name, dim, heads))
	}
	layer := func(part string) *Linear { return NewLinear(ps, name+"."+part, dim, dim, Identity, FanIn()) }
	return &Attention{Query: layer("query"), Key: layer("key"), Value: layer("value"), Out: layer("out"), Heads: heads}
}

// Forward lets each query attend to the keys of its own sample, and returns a
// row for each query. Both matrices hold batch samples of equal length, one
// after another.
//
// mask is nil, or has an entry for each key, or one for each query and key of
// its sample. A query without a legal key attends to nothing.
func (a *Attention) Forward(queries, keys Var, batch int, mask []bool) Var {
	if batch < 1 || min(queries.rows, keys.rows) < 1 || queries.rows%batch != 0 || keys.rows%batch != 0 {
		queries.mismatch(fmt.Sprintf("attention over %d samples", batch), keys.node)
	}
	q, k, v := a.Query.Forward(queries), a.Key.Forward(keys), a.Value.Forward(keys)
	scores := q.headScores(k, batch, a.Heads).Scale(float32(1 / math.Sqrt(float64(q.cols/a.Heads))))
	return a.Out.Forward(scores.Softmax(a.widen(mask, scores, batch)).headMix(v, batch, a.Heads))
}

// widen repeats mask for every row of scores: by sample, head and query.
func (a *Attention) widen(mask []bool, scores Var, batch int) []bool {
	if mask == nil {
		return nil
	}
	perSample := len(scores.data) / batch
	scores.require(len(mask) == batch*scores.cols || len(mask) == batch*perSample/a.Heads, "attention", "a mask by key, or by query and key")
	wide, size := scores.tape.bools.take(len(scores.data)), len(mask)/batch
	for at := 0; at < len(wide); at += size {
		copy(wide[at:at+size], mask[at/perSample*size:])
	}
	return wide
}

// heads is the layout of one attention. A query or key matrix has a block of
// rows for each sample and of columns for each head. A score matrix has a
// queries × keys block for each sample and head, one under another.
type heads struct{ batch, count, queries, keys, dim int }

// layout returns that of n, an operation with keys or values in n.b.
func (n *node) layout(queries int) heads {
	return heads{batch: n.i, count: n.j, queries: queries, keys: n.b.rows / n.i, dim: n.b.cols}
}

// each calls f with the start of every head's block of scores, queries and keys.
func (h heads) each(scores, queries, keys []float32, f func(s, q, k []float32)) {
	for b := range h.batch {
		for i := range h.count {
			col := i * h.dim / h.count
			f(scores[(b*h.count+i)*h.queries*h.keys:], queries[b*h.queries*h.dim+col:], keys[b*h.keys*h.dim+col:])
		}
	}
}

// toScores adds queries·keysᵀ to scores. With toQueries and toKeys it makes
// both of attention's products and all of their gradients.
func (h heads) toScores(scores, queries, keys []float32) {
	h.each(scores, queries, keys, func(s, q, k []float32) {
		kernel.Gemm(kernel.Product{M: h.queries, N: h.keys, K: h.dim / h.count, A: q, LDA: h.dim, B: k, LDB: h.dim, TransB: true, C: s, Add: true})
	})
}

// toQueries adds scores·keys to queries.
func (h heads) toQueries(scores, queries, keys []float32) {
	h.each(scores, queries, keys, func(s, q, k []float32) {
		kernel.Gemm(kernel.Product{M: h.queries, N: h.dim / h.count, K: h.keys, A: s, B: k, LDB: h.dim, C: q, LDC: h.dim, Add: true})
	})
}

// toKeys adds scoresᵀ·queries to keys.
func (h heads) toKeys(scores, queries, keys []float32) {
	h.each(scores, queries, keys, func(s, q, k []float32) {
		kernel.Gemm(kernel.Product{M: h.keys, N: h.dim / h.count, K: h.queries, A: s, TransA: true, B: q, LDB: h.dim, C: k, LDC: h.dim, Add: true})
	})
}

func (v Var) headScores(keys Var, batch, count int) Var {
	n := v.result(v.rows*count, keys.rows/batch, headScoresBack)
	n.b, n.i, n.j = n.also(keys.node), batch, count
	clear(n.data)
	n.layout(v.rows/batch).toScores(n.data, v.data, keys.data)
	return Var{n}
}

func headScoresBack(n *node) {
	h := n.layout(n.a.rows / n.i)
	if n.a.needs {
		h.toQueries(n.grad, n.a.sum(), n.b.data)
	}
	if n.b.needs {
		h.toKeys(n.grad, n.a.data, n.b.sum())
	}
}

func (v Var) headMix(values Var, batch, count int) Var {
	n := v.result(v.rows/count, values.cols, headMixBack)
	n.b, n.i, n.j = n.also(values.node), batch, count
	clear(n.data)
	n.layout(n.rows/batch).toQueries(v.data, n.data, values.data)
	return Var{n}
}

func headMixBack(n *node) {
	h := n.layout(n.rows / n.i)
	if n.a.needs {
		h.toScores(n.a.sum(), n.grad, n.b.data)
	}
	if n.b.needs {
		h.toKeys(n.a.data, n.grad, n.b.sum())
	}
}
