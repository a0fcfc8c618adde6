package gym

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/burnish-rl/burnish/env"
)

// A request is a verb, a slot of 32 bits, and a body. All numbers are little-endian.
const (
	verbMake  = 'm' // a config as JSON; the reply is a description as JSON
	verbReset = 'r' // a seed of 64 bits; the reply is a step
	verbStep  = 's' // the action's numbers, as float64; the reply is a step
	verbClose = 'c'
)

// A reply begins with '=' and goes on with its body, unless it begins with one of these.
const (
	replyRaised = '!' // an exception as JSON
	replyLost   = '?' // the slot is empty
)

var errGarbled = errors.New("the Python process gave an answer that makes no sense")

// description holds an environment's spaces in Minari's spelling.
type description struct {
	Observation, Action json.RawMessage
	Deterministic       bool
}

// stepReply is a step as it arrives: the reward as float64, a byte each for terminated and
// truncated, the sizes of the next three parts in 32 bits each, and the parts.
type stepReply struct {
	reward                float64
	terminated, truncated bool
	// mask has a byte for each choice, or is empty.
	mask []byte
	// names is a JSON list, or empty while the metrics are those of the step before.
	names, metrics []byte
	// observation has the leaves of the space in order, as its kinds hold them. Text has its length first.
	observation cursor
}

func parseStep(body []byte) (r stepReply, err error) {
	c := cursor{rest: body}
	head := c.take(22)
	if c.short {
		return r, errGarbled
	}
	r.reward, r.terminated, r.truncated = float(head), head[8] != 0, head[9] != 0
	for i, part := range []*[]byte{&r.mask, &r.names, &r.metrics} {
		*part = c.take(int(binary.LittleEndian.Uint32(head[10+4*i:])))
	}
	if r.observation = c; c.short {
		return r, errGarbled
	}
	return r, nil
}

func float(b []byte) float64 { return math.Float64frombits(binary.LittleEndian.Uint64(b)) }

func finite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }

// cursor reads a message. Past the end it gives nothing, and is short from then on.
type cursor struct {
	rest  []byte
	short bool
}

func (c *cursor) take(n int) (taken []byte) {
	if c.short = c.short || n < 0 || n > len(c.rest); !c.short {
		taken, c.rest = c.rest[:n:n], c.rest[n:]
	}
	return taken
}

// read fills an observation, and reuses its memory. Bounds are not checked, since
// Gymnasium's own environments exceed theirs.
func (c *cursor) read(s *env.Space, o *env.Observation) error {
	n := 1
	for _, d := range s.Shape {
		n *= d
	}
	switch s.Kind {
	case env.KindDict:
		return c.readDict(s, o)
	case env.KindFloats:
		o.Floats = o.Floats[:0]
		for b := range slices.Chunk(c.take(4*n), 4) {
			v := math.Float32frombits(binary.LittleEndian.Uint32(b))
			if !finite(float64(v)) {
				return fmt.Errorf("element %d is %v", len(o.Floats), v)
			}
			o.Floats = append(o.Floats, v)
		}
	case env.KindScalar:
		if b := c.take(8); b != nil {
			if o.Scalar = float(b); !finite(o.Scalar) {
				return fmt.Errorf("it is %v", o.Scalar)
			}
		}
	case env.KindBytes:
		o.Bytes = c.take(n)
	case env.KindText:
		if b := c.take(8); b != nil {
			o.Text = string(c.take(int(binary.LittleEndian.Uint64(b))))
		}
	default:
		o.Ints = o.Ints[:0]
		for b := range slices.Chunk(c.take(8*n), 8) {
			o.Ints = append(o.Ints, int64(binary.LittleEndian.Uint64(b)))
		}
	}
	if c.short {
		return errGarbled
	}
	if s.Kind == env.KindDiscrete {
		return s.CheckObservation(*o)
	}
	return nil
}

func (c *cursor) readDict(s *env.Space, o *env.Observation) error {
	if o.Dict == nil {
		o.Dict = make(map[string]env.Observation, len(s.Fields))
	}
	for i := range s.Fields {
		name := s.Fields[i].Name
		field := o.Dict[name]
		if err := c.read(&s.Fields[i], &field); err != nil {
			return fmt.Errorf("field %q: %w", name, err)
		}
		o.Dict[name] = field
	}
	return nil
}
