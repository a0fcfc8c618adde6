package episode

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/jpeg"
	"slices"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/arrowfile"
	"github.com/burnish-rl/burnish/internal/gymspace"
)

var errNull = errors.New("it has no value")

// decode reads the record batches of an episode's file.
func (r *Reader) decode(batches []arrowfile.Array) (*Episode, error) {
	e := &Episode{header: &r.Header}
	var actions column
	var terminations, truncations []float32
	for i := range batches {
		batch, first := &batches[i], len(e.rewards)
		err := cmp.Or(
			appendNumbers(&e.rewards, batch.Field("rewards"), 1, place{"rewards", first}),
			appendNumbers(&terminations, batch.Field("terminations"), 1, place{"terminations", first}),
			appendNumbers(&truncations, batch.Field("truncations"), 1, place{"truncations", first}),
			e.observations.decode(&r.Observation, r.gymObservation, batch.Field("observations"), place{"observations", first}),
			actions.decode(&r.actions.stored, r.actions.gym, batch.Field("actions"), place{"actions", first}))
		if err != nil {
			return nil, err
		}
		if infos := batch.Field("infos"); infos != nil && infos.Type == arrowfile.Struct {
			r.decodeInfos(e, infos, "", first)
		}
	}
	steps := len(e.rewards) - 1
	if steps < 1 {
		return nil, errors.New("it has no steps")
	}
	if steps > maxMinariSteps && len(batches) > 1 {
		return nil, fmt.Errorf("it has %d steps, and Minari saves more than %d out of order; save it as shorter episodes", steps, maxMinariSteps)
	}
	e.rewards = e.rewards[:steps]
	for t := range steps - 1 {
		if terminations[t] != 0 || truncations[t] != 0 {
			name := "terminations"
			if terminations[t] == 0 {
				name = "truncations"
			}
			return nil, inCell(t, name, fmt.Errorf("the episode ends here, but has %d steps; split it", steps))
		}
	}
	e.terminated, e.truncated = terminations[steps-1] != 0, truncations[steps-1] != 0
	if err := r.actions.join(e, &actions, steps); err != nil {
		return nil, err
	}
	r.settle(e)
	return e, e.check()
}

// place is a column, and the row at which a record batch of it starts.
type place struct {
	column string
	first  int
}

func (p place) fault(row int, cause error) error { return inCell(p.first+row, p.column, cause) }

// elements returns the numbers of an array that has so many in each row, or nil.
func elements(a *arrowfile.Array, width int) *arrowfile.Array {
	n := 1
	if a.Type == arrowfile.List {
		n, a = a.Size, &a.Children[0]
	}
	if n != width || !a.Numeric() {
		return nil
	}
	return a
}

func appendNumbers[T arrowfile.Number](to *[]T, a *arrowfile.Array, width int, p place) error {
	if a == nil {
		return fmt.Errorf("column %q is missing", p.column)
	}
	values := elements(a, width)
	switch {
	case values == nil:
		return fmt.Errorf("column %q does not have %d numbers in each row, as its space says", p.column, width)
	case a.FirstNull() >= 0:
		return p.fault(a.FirstNull(), errNull)
	case values.FirstNull() >= 0:
		return p.fault(values.FirstNull()/width, errNull)
	}
	*to = arrowfile.Append(*to, values)
	return nil
}

// decode appends the rows of an array. g is nil in our own datasets.
func (c *column) decode(s *env.Space, g *gymspace.Space, a *arrowfile.Array, p place) error {
	switch {
	case s.Kind == "":
		return nil
	case a == nil:
		return fmt.Errorf("column %q is missing", p.column)
	case a.FirstNull() >= 0:
		return p.fault(a.FirstNull(), errNull)
	case asText(s) || s.Kind == env.KindText:
		return c.decodeTexts(s, a, p)
	}
	switch s.Kind {
	case env.KindFloats:
		return appendNumbers(&c.floats, a, width(s), p)
	case env.KindScalar:
		return appendNumbers(&c.scalars, a, 1, p)
	case env.KindBytes:
		if a.Type == arrowfile.Binary {
			return c.decodeImages(s, a, p)
		}
		return appendNumbers(&c.bytes, a, width(s), p)
	case env.KindDict:
		c.fields = padded(c.fields, len(s.Fields), column{})
		for i := range s.Fields {
			var field *gymspace.Space
			if g != nil {
				field = g.Fields[i]
			}
			name := s.Fields[i].Name
			if err := c.fields[i].decode(&s.Fields[i], field, a.Field(name), place{p.column + "." + name, p.first}); err != nil {
				return err
			}
		}
		return nil
	}
	if values := elements(a, width(s)); values != nil && values.Type == arrowfile.Float {
		return fmt.Errorf("column %q holds fractions, and its space whole numbers", p.column)
	}
	err := appendNumbers(&c.ints, a, width(s), p)
	if s.Kind == env.KindDiscrete && g != nil {
		for i := p.first; i < len(c.ints); i++ {
			c.ints[i] -= g.First()
		}
	}
	return err
}

func (c *column) decodeTexts(s *env.Space, a *arrowfile.Array, p place) error {
	if a.Type != arrowfile.Text {
		return fmt.Errorf("column %q does not hold text, as its space says", p.column)
	}
	for i := range a.Len {
		// A step that changed nothing repeats its graph.
		if s.Kind == env.KindGraph && i > 0 && bytes.Equal(a.Bytes(i), a.Bytes(i-1)) {
			c.graphs = append(c.graphs, c.graphs[len(c.graphs)-1])
			continue
		}
		o, err := parseObservation(s, a.Bytes(i))
		if err != nil {
			return p.fault(i, err)
		}
		c.add(s, o)
	}
	return nil
}

// parseObservation undoes observationText.
func parseObservation(s *env.Space, text []byte) (o env.Observation, err error) {
	switch s.Kind {
	case env.KindFloats:
		err = json.Unmarshal(text, &o.Floats)
	case env.KindInts:
		err = json.Unmarshal(text, &o.Ints)
	case env.KindBytes:
		o.Bytes, err = base64.StdEncoding.AppendDecode(nil, text)
	case env.KindGraph:
		err = json.Unmarshal(text, &o.Graph)
	default:
		o.Text = string(text)
	}
	if err != nil {
		return o, fmt.Errorf("it is not an element of the space %v: %w", s, err)
	}
	return o, nil
}

// decodeImages reads the JPEG frames that Minari makes of images from 32x32 on.
func (c *column) decodeImages(s *env.Space, a *arrowfile.Array, p place) error {
	shape := padded(slices.Clip(s.Shape), 3, 1)
	for i := range a.Len {
		var frame image.Image
		config, err := jpeg.DecodeConfig(bytes.NewReader(a.Bytes(i)))
		channels := 3
		if config.ColorModel == color.GrayModel {
			channels = 1
		}
		if found := []int{config.Height, config.Width, channels}; err == nil && !slices.Equal(found, shape) {
			err = fmt.Errorf("its shape is %v, and the space's %v", found, shape)
		}
		if err == nil {
			frame, err = jpeg.Decode(bytes.NewReader(a.Bytes(i)))
		}
		if err != nil {
			return p.fault(i, fmt.Errorf("the image cannot be read: %w", err))
		}
		c.bytes = appendPixels(c.bytes, frame)
	}
	c.bytes = slices.Clone(c.bytes) // without the slack of append
	return nil
}

func appendPixels(to []byte, frame image.Image) []byte {
	for y := range frame.Bounds().Dy() {
		for x := range frame.Bounds().Dx() {
			switch frame := frame.(type) {
			case *image.Gray:
				to = append(to, frame.GrayAt(x, y).Y)
			case *image.YCbCr:
				pixel := frame.YCbCrAt(x, y)
				if frame.SubsampleRatio == image.YCbCrSubsampleRatio420 {
					pixel.Cb, pixel.Cr = interpolated(frame, frame.Cb, x, y), interpolated(frame, frame.Cr, x, y)
				}
				r, g, b := color.YCbCrToRGB(pixel.Y, pixel.Cb, pixel.Cr)
				to = append(to, r, g, b)
			default:
				r, g, b, _ := frame.At(x, y).RGBA()
				to = append(to, byte(r>>8), byte(g>>8), byte(b>>8))
			}
		}
	}
	return to
}

// interpolated enlarges a plane of colour linearly, as Pillow's decoder does. Go's
// repeats each sample, which at a sharp edge gives quite another colour.
func interpolated(frame *image.YCbCr, plane []byte, x, y int) byte {
	neighbour := func(i, length int) int { return max(0, min(i/2+i%2*2-1, (length-1)/2)) }
	near, far := plane[y/2*frame.CStride:], plane[neighbour(y, frame.Rect.Dy())*frame.CStride:]
	other := neighbour(x, frame.Rect.Dx())
	return byte((9*int(near[x/2]) + 3*int(far[x/2]) + 3*int(near[other]) + int(far[other]) + 8 - x%2) / 16)
}
