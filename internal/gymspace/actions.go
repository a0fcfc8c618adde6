package gymspace

import (
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"

	"github.com/burnish-rl/burnish/env"
)

// maxCombinations bounds a discrete space that is the product of several.
const maxCombinations = 1 << 20

// Actions is a Gymnasium action space as one of ours.
type Actions struct {
	Gym *Space
	// Nested is the space as it would be for observations. Joined has its boxes as
	// one continuous space, or its choices as one discrete space.
	Nested, Joined env.Space
	// Digits are the choices that make up a discrete action, the slowest first.
	Digits []Digit
}

// Digit is a choice among N values from Start on. That of a Discrete space starts at 0.
type Digit struct{ Start, N int64 }

// ParseActions reads an action space.
func ParseActions(data []byte) (a *Actions, err error) {
	a = new(Actions)
	if a.Gym, a.Nested, err = Parse(data); err != nil {
		return nil, err
	}
	var boxes env.Space
	if err := a.gather(a.Gym, &a.Nested, &boxes); err != nil {
		return nil, err
	}
	switch {
	case (len(a.Digits) > 0) == (len(boxes.Low) > 0):
		return nil, errors.New("it must be all boxes or all choices, since an action here is continuous or discrete")
	case a.Nested.Kind == env.KindDiscrete || a.Nested.Kind == env.KindFloats:
		a.Joined = a.Nested
	case len(boxes.Low) > 0:
		a.Joined = env.Space{Kind: env.KindFloats, Shape: []int{len(boxes.Low)}, Low: Uniform(boxes.Low), High: Uniform(boxes.High)}
	default:
		err = a.combine()
	}
	return a, err
}

// gather lists the digits, and puts the bounds of boxes in joined.
func (a *Actions) gather(g *Space, s, joined *env.Space) error {
	switch g.Type {
	case "Dict", "Tuple":
		for i := range g.Fields {
			if err := a.gather(g.Fields[i], &s.Fields[i], joined); err != nil {
				return err
			}
		}
	case "Box":
		joined.Low, joined.High = append(joined.Low, g.Low.values...), append(joined.High, g.High.values...)
	case "Discrete":
		a.Digits = append(a.Digits, Digit{0, int64(s.N)})
	case "Text":
		return errors.New("an action cannot be text")
	default:
		if size(s.Shape) > MaxLabels {
			return fmt.Errorf("it has %d choices, and an action here is one choice", size(s.Shape))
		}
		lows, highs := numbers{values: s.Low}, numbers{values: s.High}
		for i := range size(s.Shape) {
			a.Digits = append(a.Digits, Digit{int64(lows.at(i)), int64(highs.at(i) - lows.at(i) + 1)})
		}
	}
	return nil
}

func (a *Actions) combine() error {
	s := &a.Joined
	s.Kind, s.N = env.KindDiscrete, 1
	for _, d := range a.Digits {
		if d.N < 1 || d.N > int64(maxCombinations/s.N) {
			return fmt.Errorf("its choices have no combination or more than %d, and an action here is one choice", maxCombinations)
		}
		s.N *= int(d.N)
	}
	for index := 0; index < s.N && s.N <= MaxLabels; index++ {
		var parts []string
		for i, choice := range a.Choices(index) {
			parts = append(parts, strconv.FormatInt(a.Digits[i].Start+choice, 10))
		}
		s.Labels = append(s.Labels, "("+strings.Join(parts, ", ")+")")
	}
	return nil
}

// Choices yields what each digit is, counted from 0, in the joined action of this index.
func (a *Actions) Choices(index int) iter.Seq2[int, int64] {
	return func(yield func(int, int64) bool) {
		weight := int64(a.Joined.N)
		for i, d := range a.Digits {
			if weight /= d.N; !yield(i, int64(index)/weight%d.N) {
				return
			}
		}
	}
}
