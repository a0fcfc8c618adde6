package record

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/burnish-rl/burnish/episode"
	"github.com/burnish-rl/burnish/internal/atomicfile"
)

// IsCSV reports whether a path names a CSV file, and not a dataset's folder.
func IsCSV(path string) bool { return strings.EqualFold(filepath.Ext(path), ".csv") }

// Write writes the episodes as a CSV file or in Minari's layout, whole or not at all.
func (x *Export) Write(ctx context.Context, path string, o ExportOptions) (Exported, error) {
	if o.Gains {
		x.Header.Reward.Help += "; a loss counts as 0"
	}
	if o.Unobserved || o.Unmeasured {
		x.Header.Metadata = map[string]string{"description": "A step whose info 'observed' is 0 repeats its observation and is marked terminal: learn only its reward."}
	}
	if IsCSV(path) {
		return x.writeCSV(ctx, path, o)
	}
	w, err := episode.Create(path, x.Header)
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

// writeCSV holds every episode in memory, since the first line must name all their metrics.
func (x *Export) writeCSV(ctx context.Context, path string, o ExportOptions) (Exported, error) {
	d := &episode.Dataset{Header: x.Header}
	counts, err := x.Each(ctx, o, func(e *episode.Episode) error {
		d.Episodes = append(d.Episodes, e)
		return nil
	})
	if err == nil {
		err = atomicfile.Write(path, d.WriteCSV)
	}
	return counts, err
}
