package learn

import (
	"math/rand/v2"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn/model"
)

// AugmentSettings are the random crop and the colour jitter of Kumar 2023, tables 64 and 65.
func AugmentSettings() []Setting {
	return AllOnly(Images,
		Int("crop", 0, 0, 1024, "each image of a batch is moved by up to this many pixels, and its edges repeated"),
		Float("jitter", 0, 0, 1, "each channel of an image of a batch is made brighter or darker by up to this share"),
	)
}

// Augment changes the images of each batch as the AugmentSettings say.
func (l *Learner) Augment() error {
	a := augmenter{crop: l.Int("crop"), jitter: l.Float("jitter")}
	if !l.Spaces.HasImage() || a.crop == 0 && a.jitter == 0 {
		return nil
	}
	a.height, a.width, a.channels = l.Spaces.ImageShape()
	if most := min(a.height, a.width) / 2; a.crop > most {
		return fault.Inputf("--crop %d would lose most of an image of %dx%d pixels; give at most %d", a.crop, a.height, a.width, most)
	}
	l.Revise(func(b *Batch) {
		scratch := b.Tape.Floats(a.height * a.width * a.channels)
		for _, states := range []*model.Batch{&b.States, &b.NextStates} {
			for _, images := states.Inputs(); len(images) > 0; images = images[len(scratch):] {
				copy(scratch, images)
				a.apply(images, scratch, b.Rand)
			}
		}
	})
	return nil
}

type augmenter struct {
	height, width, channels, crop int
	jitter                        float32
}

func (a *augmenter) apply(dst, image []float32, rng *rand.Rand) {
	down, right := rng.IntN(2*a.crop+1)-a.crop, rng.IntN(2*a.crop+1)-a.crop
	for c := range a.channels {
		gain := 1 + a.jitter*(2*rng.Float32()-1)
		for y := range a.height {
			row := image[min(max(y-down, 0), a.height-1)*a.width*a.channels:]
			for x := range a.width {
				dst[(y*a.width+x)*a.channels+c] = gain * row[min(max(x-right, 0), a.width-1)*a.channels+c]
			}
		}
	}
}
