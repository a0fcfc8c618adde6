package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/adapt"
	"github.com/burnish-rl/burnish/internal/agent"
	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/internal/report"
	"github.com/burnish-rl/burnish/internal/search"
	"github.com/burnish-rl/burnish/internal/shipped"
	"github.com/burnish-rl/burnish/internal/words"
)

func (a *app) policy() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "policy COMMAND",
		Short: "Describe a policy, export it as ONNX, or score a world model",
		Example: `  burnish policy inspect
  burnish policy export cartpole.safetensors -o cartpole.onnx`,
		Args: noVerb,
		RunE: a.listVerbs,
	}
	cmd.AddCommand(&cobra.Command{
		Use:   "inspect [POLICY]",
		Short: "Show a policy's spaces, its network and how it was trained, or which policies are in use",
		Example: `  burnish policy inspect
  burnish policy inspect shipped:llvm
  burnish policy inspect cartpole.safetensors --json`,
		Args: arguments(0, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				a.describeInUse()
				return nil
			}
			p, err := shipped.Load(args[0])
			if err == nil {
				a.describePolicy(args[0], p)
			}
			return err
		},
	}, a.exportPolicy(), a.scoreModel())
	return cmd
}

func (a *app) exportPolicy() *cobra.Command {
	var output, task string
	cmd := &cobra.Command{
		Use:   "export POLICY [-o ACTOR.onnx|COPY.safetensors]",
		Short: "Write a policy's actor, with its scalers, as an ONNX model, or a shipped policy as a file",
		Example: `  burnish policy export cartpole.safetensors -o cartpole.onnx
  burnish policy export shipped:llvm -o llvm.safetensors`,
		Args: arguments(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			if target, ok := shipped.Named(args[0]); ok {
				output = cmp.Or(output, target+".safetensors")
			}
			output := cmp.Or(output, strings.TrimSuffix(args[0], ".safetensors")+".onnx")
			p, err := shipped.Load(args[0])
			if err != nil {
				return err
			}
			if err := atomicfile.Check(output, args[0]); err != nil {
				return err
			}
			if !strings.HasSuffix(output, ".safetensors") {
				err = agent.Export(p, task, output)
			} else if task != "" {
				err = fault.Inputf("%s: a policy's file holds all its tasks; leave out --task, or name the output NAME.onnx", output)
			} else {
				err = p.Save(output)
			}
			if err != nil {
				return err
			}
			if a.json {
				a.printJSON(map[string]any{"policy": args[0], "output": output, "parameters": p.Actor.Params.Len()})
			} else {
				a.printf("%s\n", a.bold(words.Plain(args[0]+" → "+output)))
			}
			return nil
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "the `FILE` to write (default NAME.onnx, or for a shipped policy TARGET.safetensors)")
	cmd.Flags().StringVar(&task, "task", "", "the `TASK` whose head to export, if the policy has several")
	return cmd
}

func (a *app) describeInUse() {
	all := adapt.InUse()
	if a.json {
		a.printJSON(map[string]any{"in_use": all})
		return
	}
	for _, u := range all {
		var notes []string
		if u.Origin == search.FromLearn {
			notes = append(notes, "its file is "+u.Policy)
		}
		if u.Shipped {
			notes = append(notes, "`burnish policy inspect "+shipped.NameOf(u.Target)+"` shows the shipped policy's model card")
		}
		a.printNotes(u.Sentence(), notes)
	}
}

func (a *app) describePolicy(path string, p *policy.Policy) {
	var card string
	if target, ok := shipped.Named(path); ok {
		card = shipped.Card(target)
	}
	others := slices.Sorted(maps.Keys(p.Networks))
	if a.json {
		a.printJSON(struct {
			Policy    string `json:"policy"`
			Algorithm string `json:"algorithm"`
			report.Environment
			Tasks       []string           `json:"tasks,omitempty"`
			Steps       int64              `json:"steps"`
			Seed        uint64             `json:"seed"`
			Parameters  int                `json:"parameters"`
			Network     model.Architecture `json:"network"`
			Others      []string           `json:"other_networks,omitempty"`
			Settings    map[string]string  `json:"settings,omitempty"`
			Observation env.Space          `json:"observation"`
			Action      env.Space          `json:"action"`
			World       *worldSummary      `json:"world_model,omitempty"`
			Card        string             `json:"card,omitempty"`
		}{
			path, p.Algorithm, report.Environment{Env: p.Env, Options: p.EnvOptions, EpisodeSteps: p.StepLimit}, p.Tasks,
			p.Steps, p.Seed, p.Actor.Params.Len(), p.Actor.Arch, others, p.Settings, p.Observation(), p.Action(), summarizeWorld(p), card,
		})
		return
	}
	a.printf("%s: %s, trained for %s steps with seed %d\n\n", a.bold(words.Plain(path)), words.Plain(p.Algorithm), report.Number(float64(p.Steps)), p.Seed)
	line := func(name, text string) {
		if text != "" {
			a.printf("  %-13s%s\n", name, words.Plain(text))
		}
	}
	where := cmp.Or(p.Env, "none")
	for _, name := range slices.Sorted(maps.Keys(p.EnvOptions)) {
		where += fmt.Sprintf(", %s=%s", name, p.EnvOptions[name])
	}
	if p.StepLimit > 0 {
		where += fmt.Sprintf(", at most %d steps an episode", p.StepLimit)
	}
	line("environment", where)
	line("tasks", words.FirstFew(p.Tasks, 3))
	line("observation", describeSpace(p.Observation()))
	line("action", describeSpace(p.Action()))
	describeWorld(p, line)
	if p.World == nil {
		line("actor", fmt.Sprintf("%s head, %s parameters", p.Actor.Arch.Head, report.Number(float64(p.Actor.Params.Len()))))
		if tasks := words.FirstFew(p.Heads(), 12); p.Actor.Arch.TaskInput {
			line("knows", tasks)
		} else {
			line("heads for", tasks)
		}
	}
	line("also holds", strings.Join(others, ", "))
	printSection(a, slices.Sorted(maps.Keys(p.Settings)), []string{"SETTING", "VALUE"}, func(_ int, name string) []string {
		return []string{name, p.Settings[name]}
	})
	if card != "" {
		a.printf("\n%s", card)
	}
}

func describeSpace(s env.Space) string {
	text := s.String()
	if s.Name != "" && s.Name != text {
		text = s.Name + ", " + text
	}
	if len(s.Labels) > 0 {
		text += ": " + words.FirstFew(s.Labels, 4)
	}
	return text
}
