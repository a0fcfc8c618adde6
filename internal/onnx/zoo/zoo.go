// Package zoo builds well-known networks with seeded weights, so that burnish
// can be tried and measured without a download. Each graph is the one that
// PyTorch's TorchScript exporter writes at opset 17 for the torchvision or
// transformers model, with a dynamic batch. The package knows nothing of rules.
package zoo

import (
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
)

type entry struct {
	name, description string
	write             func(module)
}

var entries = []entry{
	{"resnet18", "ResNet-18 image classifier, 3x224x224", resNet18},
	{"resnet50", "ResNet-50 image classifier, 3x224x224", resNet50},
	{"inceptionv3", "Inception v3 image classifier, 3x299x299", inceptionV3},
	{"squeezenet1.1", "SqueezeNet 1.1 image classifier, 3x224x224", squeezeNet},
	{"bert", "BERT-base text classifier, up to 512 tokens (usually 128)", bert},
	{"shufflenetv2", "ShuffleNet V2 x1.0 image classifier, 3x224x224", shuffleNetV2},
	{"regnety", "RegNetY-400MF image classifier, 3x224x224", regNetY},
	{"densenet", "DenseNet-121 image classifier, 3x224x224", denseNet},
	{"mobilenetv3", "MobileNetV3-Large image classifier, 3x224x224", mobileNetV3},
	{"vit", "ViT-B/16 image classifier, 3x224x224", vit},
}

// Names lists the models.
func Names() []string {
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = e.name
	}
	return names
}

// Describe says in one line what a model is. It returns "" for an unknown name.
func Describe(name string) string {
	e, _ := find(name)
	return e.description
}

// Build makes the named model, with the same weights every time.
func Build(name string) (*graph.Model, error) {
	e, err := find(name)
	if err != nil {
		return nil, err
	}
	root := newModule()
	e.write(root)
	return root.sketch.Model(), nil
}

func find(name string) (entry, error) {
	for _, e := range entries {
		if e.name == name {
			return e, nil
		}
	}
	return entry{}, fault.Inputf("the zoo has no model %q; %s", name, fault.Choices(name, Names()))
}
