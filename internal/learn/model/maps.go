package model

import (
	"math"

	"github.com/burnish-rl/burnish/internal/nn"
)

// spatialMaps are PTR's learned spatial embeddings (section 9.3.2): each channel is
// multiplied by several learned maps, and each product is summed over the pixels.
// Row channel·maps + m of the weights is one map, and gives that column of the output.
type spatialMaps struct {
	weights  *nn.Param
	channels int
	// byChannel lists an image's values channel after channel.
	byChannel []int32
}

func (b *builder) spatialMaps(pixels, channels, maps int) *spatialMaps {
	s := &spatialMaps{weights: b.table("resnet.maps", channels*maps, pixels, float32(1/math.Sqrt(float64(pixels)))), channels: channels}
	for i := 0; b.err == nil && i < pixels*channels; i++ {
		s.byChannel = append(s.byChannel, int32(i%pixels*channels+i/pixels))
	}
	return s
}

// forward takes one small product for each channel, over the whole batch.
func (s *spatialMaps) forward(x nn.Var) nn.Var {
	t, pixels, maps := x.Tape(), s.weights.Cols, s.weights.Rows/s.channels
	planes, weights := x.Transpose().Gather(s.byChannel), t.Use(s.weights)
	sums := make([]nn.Var, 0, 64)
	for c := range s.channels {
		sums = append(sums, weights.SliceRows(c*maps, (c+1)*maps).MatMul(planes.SliceRows(c*pixels, (c+1)*pixels)))
	}
	return t.Stack(sums...).Transpose()
}
