package policy

// Heads names the tasks that the actor has a head for. It is empty if one head serves every task.
func (p *Policy) Heads() []string { return p.Actor.Arch.Tasks }

// SetTask chooses the head that acts from now on, by an episode's task. A policy with
// one head takes any name. One with several acts only after a name that it knows.
func (a *Agent) SetTask(name string) error {
	a.task, a.noTask = a.policy.Actor.Arch.Task(name)
	return a.noTask
}

// Tasks lists the names that SetTask chooses among.
func (a *Agent) Tasks() []string { return a.policy.Heads() }
