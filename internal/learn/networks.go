package learn

import (
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn/model"
)

// networkSettings are the choices of Scaled Q-learning's network (Kumar 2023, appendix D.8.1), which every algorithm has.
func networkSettings() []Setting {
	return []Setting{
		Word("encoder", []string{"plain", "resnet"}, "what reads an image: plain convolutions, or a resnet").Only(Images).Inherited(),
		Sizes("resnet-widths", "16", "channels of each stage of the ResNet; all but the first halve the image").Only(Images).Inherited(),
		Int("resnet-blocks", 1, 1, 64, "residual blocks in each stage").Only(Images).Inherited(),
		Int("group-size", 4, 0, 8192, "channels of the ResNet that are normalized together; 0 for no norms").Only(Images).Inherited(),
		Bool("spatial-embedding", true, "the ResNet ends in a learned weight for each pixel and channel, not in a mean").Only(Images).Inherited(),
		Int("spatial-maps", 0, 0, 1024, "learned maps by which each channel of the ResNet is summed over the pixels; 0 for no sums").Only(Images).Inherited(),
		Bool("unit-features", false, "divide the last hidden layer by its length").Inherited(),
		Bool("rules-alike", false, "no rule has weights of its own: a site is rated by its nodes alone").Only(Graphs).Inherited(),
		Bool("task-heads", false, "each task has a last layer of its own, and an equal share of the datasets' steps").Inherited(),
		Bool("task-input", false, "the first hidden layer is told the task, and each has an equal share of the datasets' steps").Inherited(),
		Word("transfer", []string{"all", "encoder"}, "what --from takes: all weights, or only the encoder of images or graphs"),
	}
}

// ActionLayersSetting is PTR's change to a critic of continuous actions (section 9.3.2).
func ActionLayersSetting() Setting {
	return Bool("action-layers", true, "every layer of a critic reads the action, not only the first").Only(Continuous).Inherited()
}

// shape applies the networkSettings.
func (l *Learner) shape(arch *model.Architecture) {
	arch.UnitFeatures, arch.Tasks = l.Bool("unit-features"), l.tasks
	arch.TaskInput, arch.ActionLayers = l.Bool("task-input"), arch.Head == model.ActionValue && l.Values["action-layers"] == "true"
	arch.RulesAlike = l.Spaces.HasGraph() && l.Spaces.Sited() && l.Bool("rules-alike")
	if l.Spaces.HasImage() && l.Word("encoder") == "resnet" {
		widths := l.Sizes("resnet-widths")
		arch.Convolutions, arch.ResNet = nil, &model.ResNet{
			Stem: model.DefaultStem(l.Spaces, widths[0]), Widths: widths, Blocks: l.Int("resnet-blocks"),
			GroupSize: l.Int("group-size"), Pool: !l.Bool("spatial-embedding"),
		}
		if !arch.ResNet.Pool {
			arch.ResNet.Maps = l.Int("spatial-maps")
		}
	}
}

// takeOver copies a network of the policy that the run starts from, or of the checkpoint that it resumes.
func (l *Learner) takeOver(earlier *model.Network) (*model.Network, error) {
	if l.resumed {
		return earlier.Clone(), nil
	}
	encoderOnly := l.Word("transfer") == "encoder"
	if encoderOnly && !l.Spaces.HasImage() && !l.Spaces.HasGraph() {
		return nil, fault.Inputf("--transfer encoder would keep nothing of %s, which reads no image or graph; leave the flag out", l.fromName)
	}
	return earlier.Transfer(l.tasks, l.Bool("task-input"), encoderOnly, l.rng)
}
