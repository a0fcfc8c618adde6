package model

import (
	"fmt"
	"math"
	"slices"

	"github.com/burnish-rl/burnish/internal/nn"
)

// ResNet is an image's encoder of residual blocks (He et al. 2016), with the two
// changes of Scaled Q-learning (Kumar 2023, appendix D.8.1): group norm, and a
// learned weight for each channel of each pixel in place of pooling.
type ResNet struct {
	// Stem comes before the blocks.
	Stem Convolution `json:"stem"`
	// Widths has the channels of each stage. All but the first halve the image.
	Widths []int `json:"widths"`
	// Blocks is the number of blocks in a stage, of two 3×3 convolutions each.
	Blocks int `json:"blocks"`
	// GroupSize is the number of channels that are normalized together. Unless it is
	// 0, which leaves out every norm, the first hidden layer also has a layer norm.
	GroupSize int `json:"group_size,omitempty"`
	// Pool takes each channel's mean, in place of the learned spatial embedding.
	Pool bool `json:"pool,omitempty"`
	// Maps, unless it is 0, is the number of weighted sums over the pixels that each channel ends in.
	Maps int `json:"maps,omitempty"`
}

// DefaultStem has the stride that leaves an image of the spaces some 5 to 20 pixels a side.
func DefaultStem(spaces *Spaces, filters int) Convolution {
	height, width, _ := spaces.ImageShape()
	switch side := min(height, width); {
	case side >= 36:
		return Convolution{filters, 8, 4, 2}
	case side >= 8:
		return Convolution{filters, 4, 2, 1}
	}
	return Convolution{filters, 3, 1, 1}
}

// Stride is that of a block, counted through all the stages.
func (r *ResNet) Stride(block int) int {
	if block > 0 && block%r.Blocks == 0 {
		return 2
	}
	return 1
}

func (r *ResNet) check() error {
	if len(r.Widths) == 0 || len(r.Widths) > maxLayers || r.Blocks < 1 || r.Blocks > maxLayers || r.GroupSize < 0 || !r.Stem.valid() {
		return fmt.Errorf("a ResNet needs a stem, and from 1 to %d stages and blocks", maxLayers)
	}
	if r.Maps != 0 && (r.Pool || outside(r.Maps)) {
		return fmt.Errorf("a ResNet ends in each channel's mean or in up to %d spatial maps, and not in both", maxWidth)
	}
	for _, width := range slices.Concat(r.Widths, []int{r.Stem.Filters}) {
		if outside(width) {
			return fmt.Errorf("a ResNet's stage has %d channels, and must have from 1 to %d", width, maxWidth)
		}
		if r.GroupSize > 0 && width%r.GroupSize != 0 {
			return fmt.Errorf("a ResNet's stage has %d channels, which do not make whole groups of %d", width, r.GroupSize)
		}
	}
	return nil
}

// normed is a convolution and its group norm, which may be nil.
type normed struct {
	conv *nn.Conv
	norm *nn.GroupNorm
}

func (l normed) forward(x nn.Var) nn.Var {
	if x = l.conv.Forward(x); l.norm != nil {
		x = l.norm.Forward(x)
	}
	return x
}

// block has a shortcut only where it changes the image's shape.
type block struct{ first, second, shortcut normed }

type resNet struct {
	stem             normed
	blocks           []block
	spatial          *nn.Param
	maps             *spatialMaps
	pixels, channels int
}

// newResNet also returns the number of features. Those of an encoder that b has refused are 0.
func newResNet(b *builder, spaces *Spaces, arch *ResNet) (r *resNet, outputs int) {
	layer := func(name string, in imageShape, c Convolution) (l normed, out imageShape) {
		if l.conv, out = b.convolution("resnet."+name, in, c, nn.Identity); b.err == nil && arch.GroupSize > 0 {
			l.norm = nn.NewGroupNorm(b.params, "resnet."+name+".norm", c.Filters/arch.GroupSize, c.Filters)
		}
		return l, out
	}
	r = &resNet{}
	shape := spaces.imageShape()
	r.stem, shape = layer("stem", shape, arch.Stem)
	for i := range len(arch.Widths) * arch.Blocks {
		name, width, stride := fmt.Sprintf("block.%d.", i), arch.Widths[i/arch.Blocks], arch.Stride(i)
		var next block
		if stride > 1 || width != shape.channels {
			next.shortcut, _ = layer(name+"shortcut", shape, Convolution{width, 1, stride, 0})
		}
		next.first, shape = layer(name+"first", shape, Convolution{width, 3, stride, 1})
		next.second, shape = layer(name+"second", shape, Convolution{width, 3, 1, 1})
		r.blocks = append(r.blocks, next)
	}
	r.pixels, r.channels = shape.height*shape.width, shape.channels
	switch {
	case b.err != nil || !b.afford(r.pixels, r.channels):
		return nil, 0
	case arch.Pool:
		return r, r.channels
	case arch.Maps > 0:
		r.maps = b.spatialMaps(r.pixels, r.channels, arch.Maps)
		return r, r.channels * arch.Maps
	}
	r.spatial = b.params.New("resnet.spatial.weight", 1, r.pixels*r.channels, nn.Constant(1))
	return r, r.pixels * r.channels
}

func (r *resNet) forward(x nn.Var) nn.Var {
	x = r.stem.forward(x).ReLU()
	for _, b := range r.blocks {
		change := b.second.forward(b.first.forward(x).ReLU())
		if b.shortcut.conv != nil {
			x = b.shortcut.forward(x)
		}
		x = x.Add(change).ReLU()
	}
	if r.maps != nil {
		return r.maps.forward(x)
	}
	if r.spatial != nil {
		return x.Mul(x.Tape().Use(r.spatial))
	}
	images := x.Tape().Ints(x.Rows() * r.pixels)
	for i := range images {
		images[i] = int32(i / r.pixels)
	}
	return x.Reshape(-1, r.channels).SegmentMean(images, x.Rows())
}

type imageShape struct{ height, width, channels int }

func (s *Spaces) imageShape() imageShape {
	height, width, channels := s.ImageShape()
	return imageShape{height, width, channels}
}

func (b *builder) convolution(name string, in imageShape, c Convolution, act nn.Activation) (layer *nn.Conv, out imageShape) {
	if b.err == nil && c.Kernel > min(in.height, in.width)+2*c.Padding {
		b.err = fmt.Errorf("the convolution %s has a kernel of %d, and its input is %dx%d", name, c.Kernel, in.height, in.width)
	}
	if !b.afford(c.Kernel*c.Kernel*in.channels, c.Filters) {
		return nil, out
	}
	window := nn.Window{Height: in.height, Width: in.width, Channels: in.channels, Kernel: c.Kernel, Stride: c.Stride, Padding: c.Padding}
	layer = nn.NewConv(b.params, name, window, c.Filters, act, b.init(math.Sqrt2))
	out.height, out.width, out.channels = layer.Out()
	return layer, out
}
