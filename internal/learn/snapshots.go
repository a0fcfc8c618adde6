package learn

import "cmp"

const snapshotsInARun = 20

// snapshotDue waits for the gradient steps that the environments' latest steps have earned.
func (r *run) snapshotDue(learning bool) bool {
	last := max(r.snapped, r.resumedAt)
	if r.config.Snapshot == nil || r.Step == last || learning && r.online() {
		return false
	}
	every := cmp.Or(r.config.SnapshotEvery, (r.config.Steps+snapshotsInARun-1)/snapshotsInARun)
	return r.Step >= r.config.Steps || r.Step/every > last/every
}

func (r *run) giveSnapshot() error {
	if err := r.learner.checkWeights(); err != nil {
		return err
	}
	r.snapped = r.Step
	return r.config.Snapshot(r.snapshot())
}
