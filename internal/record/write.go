package record

import (
	"context"

	"github.com/burnish-rl/burnish/episode"
)

// WriteFolder writes the episodes as a dataset in Minari's layout, whole or not at all.
func (x *Export) WriteFolder(ctx context.Context, dir string, o ExportOptions) (Exported, error) {
	w, err := episode.Create(dir, x.Header)
	if err != nil {
		return Exported{}, err
	}
	defer w.Abort()
	counts, err := x.Each(ctx, o, w.Write)
	if err == nil {
		err = w.Commit()
	}
	return counts, err
}
