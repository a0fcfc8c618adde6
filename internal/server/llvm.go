package server

import (
	"context"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/guard"
	"github.com/burnish-rl/burnish/internal/llvm/corpus"
	"github.com/burnish-rl/burnish/internal/llvm/passes"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
	"github.com/burnish-rl/burnish/internal/server/pb"
)

// mostPrograms is the length of a page of ListPrograms.
const mostPrograms = 10_000

func (s *server) compiler(ctx context.Context, name string) (*toolchain.Clang, error) {
	if s.guard.Remote() && name != "" {
		return nil, denied("choose the compiler")
	}
	return toolchain.Find(ctx, name)
}

func (s *server) GetCompiler(ctx context.Context, q *pb.GetCompilerRequest) (*pb.GetCompilerResponse, error) {
	clang, err := s.compiler(ctx, q.Clang)
	if err != nil {
		return nil, err
	}
	reply := &pb.GetCompilerResponse{Path: Text(clang.Path), Version: clang.Version, Triple: clang.Triple, NoOps: map[string]string{}}
	table := passes.For(clang.Major)
	for _, name := range passes.Names() {
		if pass, err := table.Find(name); err == nil && pass.Pipeline == "" {
			reply.NoOps[name] = pass.Gone
		}
	}
	return reply, nil
}

func installed(d *corpus.Dataset) bool { return d.Kind != corpus.Published || d.Downloaded() }

func (s *server) ListDatasets(context.Context, *pb.ListDatasetsRequest) (*pb.ListDatasetsResponse, error) {
	return &pb.ListDatasetsResponse{Datasets: each(corpus.Datasets(), func(d *corpus.Dataset) *pb.Dataset {
		return &pb.Dataset{Name: d.Name, Kind: string(d.Kind), Description: d.Description, License: d.License, Size: d.Size, Installed: installed(d)}
	})}, nil
}

func (s *server) dataset(name string) (*corpus.Dataset, error) {
	name, err := s.guard.Program(name)
	if err != nil {
		return nil, err
	}
	d, err := corpus.OpenDataset(name)
	return d, narrow(err, pb.Error_KIND_UNKNOWN_TASK)
}

func (s *server) ListPrograms(_ context.Context, q *pb.ListProgramsRequest) (*pb.ListProgramsResponse, error) {
	if q.Offset < 0 || q.Limit < 0 {
		return nil, fault.Inputf("the offset and the limit cannot be negative")
	}
	d, err := s.dataset(q.Dataset)
	if err != nil {
		return nil, err
	}
	most := int64(mostPrograms)
	if q.Limit > 0 {
		most = min(most, q.Limit)
	}
	programs, total, err := d.Page(q.Offset, most)
	return &pb.ListProgramsResponse{Programs: each(programs, func(p *corpus.Program) string { return Text(p.Name) }), Total: total}, err
}

func (s *server) InstallDataset(ctx context.Context, q *pb.InstallDatasetRequest) (*pb.InstallDatasetResponse, error) {
	d, err := s.dataset(q.Dataset)
	if err != nil {
		return nil, err
	}
	if s.guard.Remote() && !installed(d) {
		return nil, denied("start a download; on the server, run `burnish corpus download %s`", d.ShortName())
	}
	return &pb.InstallDatasetResponse{}, d.Download(ctx, corpus.DownloadOptions{})
}

func (s *server) RemoveDataset(_ context.Context, q *pb.RemoveDatasetRequest) (*pb.RemoveDatasetResponse, error) {
	if s.guard.Remote() {
		return nil, denied("remove a dataset")
	}
	d, err := s.dataset(q.Dataset)
	if err != nil {
		return nil, err
	}
	return &pb.RemoveDatasetResponse{}, d.Remove()
}

func (s *server) GetProgram(ctx context.Context, q *pb.GetProgramRequest) (*pb.GetProgramResponse, error) {
	if err := s.guard.Flags(q.Flags); err != nil {
		return nil, err
	}
	task, err := s.guard.Program(q.Task)
	if err != nil {
		return nil, err
	}
	p, err := corpus.Open(task, q.Flags...)
	if err != nil {
		return nil, narrow(err, pb.Error_KIND_UNKNOWN_TASK)
	}
	reply := &pb.GetProgramResponse{Task: Text(p.Name), Runnable: p.Runnable()}
	if !q.Bitcode {
		return reply, nil
	}
	clang, err := s.compiler(ctx, q.Clang)
	if err == nil {
		reply.Bitcode, err = p.Bitcode(ctx, clang)
	}
	return reply, err
}

func (s *server) PutProgram(_ context.Context, q *pb.PutProgramRequest) (*pb.PutProgramResponse, error) {
	// No filter would do: clang reads files for #include and #embed, and even in bitcode for the assembler's .incbin.
	if s.guard.Remote() && !s.options.AllowUploads {
		return nil, denied("upload a program, which could read the server's files; the server's --allow-uploads permits it")
	}
	p, err := corpus.Keep(q.Name, q.Data)
	if err != nil {
		return nil, err
	}
	return &pb.PutProgramResponse{Task: Text(p.Name)}, nil
}

func (s *server) Validate(ctx context.Context, q *pb.ValidateRequest) (*pb.ValidateResponse, error) {
	var err error
	if q.Benchmark, err = s.guard.Program(q.Benchmark); err != nil {
		return nil, err
	}
	return withEnv(ctx, s, q.Session, func(ctx context.Context, e *served) (*pb.ValidateResponse, error) {
		if s.guard.Remote() && e.family != guard.LLVM { // its Reset would be given a task that nobody has judged for it
			return nil, failf(pb.Error_KIND_UNSUPPORTED, "%s is not one of LLVM's environments", e.name)
		}
		reply, err := s.catalog.Validate(ctx, e.Env, q)
		if err != nil && isUnknownTask(guard.LLVM, q.Benchmark) {
			err = narrow(err, pb.Error_KIND_UNKNOWN_TASK)
		}
		return reply, err
	})
}
