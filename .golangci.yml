version: "2"

run:
  relative-path-mode: cfg

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt]

linters:
  default: standard
  enable: [depguard, errorlint, revive]
  exclusions:
    presets: [std-error-handling]
  settings:
    depguard:
      # Imports point down this list only. A layer's rule names the files that
      # may not import it: those of the layers below.
      rules:
        cli:
          files: [$all, "!${base-path}/{cmd,internal/cli}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/cli, desc: imports point down only}]
        adapt:
          files: [$all, "!${base-path}/internal/{cli,adapt}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/adapt, desc: imports point down only}]
        batch:
          files: [$all, "!${base-path}/internal/{cli,batch}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/batch, desc: imports point down only}]
        errand:
          files: ["${base-path}/{internal,target,episode,env}/**", "!${base-path}/internal/{batch,errand}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/errand, desc: imports point down only}]
        burnish:
          files: ["${base-path}/{internal,target,episode,env}/**", "!${base-path}/internal/{cli,adapt,batch}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish$, desc: imports point down only}]
        cc:
          files: ["${base-path}/{internal,target,episode,env}/**", "!${base-path}/internal/{cli,adapt,batch,cc}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/cc, desc: imports point down only}]
        manual:
          files: ["${base-path}/{internal,target,episode,env}/**", "!${base-path}/internal/{cli,manual}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/manual, desc: imports point down only}]
        leaderboard:
          files: ["${base-path}/{internal,target,episode,env}/**", "!${base-path}/internal/{cli,manual,leaderboard}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/leaderboard, desc: imports point down only}]
        experiment:
          files: ["${base-path}/{internal,target,episode,env}/**", "!${base-path}/internal/{cli,adapt,manual,leaderboard,experiment}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/experiment, desc: imports point down only}]
        advice:
          files: [$all, "!${base-path}/internal/{cli,advice}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/advice, desc: imports point down only}]
        workload:
          files: ["${base-path}/{internal,target,episode,env}/**", "!${base-path}/internal/{cli,workload}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/workload, desc: imports point down only}]
        agent:
          files: ["${base-path}/{internal,target,episode,env}/**", "!${base-path}/internal/{cli,manual,leaderboard,server,experiment,agent}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/agent, desc: imports point down only}]
        record:
          files: ["${base-path}/{internal,target,episode,env}/**", "!${base-path}/internal/{cli,adapt,batch,errand,cc,shrink,record}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/record, desc: imports point down only}]
        shipped:
          files: ["${base-path}/{internal/{report,cluster,search,learn,onnx,llvm,design,tasks,gym,store,proc,nn},target,episode,env}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/shipped, desc: imports point down only}]
        server:
          files: ["${base-path}/{internal/{report,cluster,search,learn,onnx,llvm,design,tasks,gym,store,proc,nn},target,episode,env}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/server, desc: imports point down only}]
        report:
          files: ["${base-path}/{internal/{cluster,search,learn,onnx,llvm,design,tasks,gym,store,proc,nn},target,episode,env}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/report, desc: imports point down only}]
        cluster:
          files: ["${base-path}/{internal/{search,learn,onnx,llvm,design,tasks,gym,store,proc,nn},target,episode,env}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/cluster, desc: imports point down only}]
        search:
          files: ["${base-path}/{internal/{learn,onnx,llvm,design,tasks,gym,store,proc,nn},target,episode,env}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/search, desc: imports point down only}]
        learn:
          files: ["${base-path}/{internal/{onnx,llvm,design,tasks,gym,store,proc,nn},target,episode,env}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/learn, desc: imports point down only}]
        onnx:
          files: ["${base-path}/{internal/{llvm,design,tasks,gym,store,proc,nn},target,episode,env}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/onnx, desc: imports point down only}]
        llvm:
          files: ["${base-path}/{internal/{design,tasks,gym,store,proc,nn},target,episode,env}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/llvm, desc: imports point down only}]
        design:
          files: ["${base-path}/{internal/{tasks,gym,store,proc,nn},target,episode,env}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/design, desc: imports point down only}]
        tasks:
          files: ["${base-path}/{internal/{gym,store,proc,nn},target,episode,env}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/tasks, desc: imports point down only}]
        gym:
          files: ["${base-path}/{internal/{store,proc,nn},target,episode,env}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/gym$, desc: imports point down only}]
        store:
          files: ["${base-path}/{internal/{proc,nn},target,episode,env}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/store, desc: imports point down only}]
        proc:
          files: ["${base-path}/{internal/nn,target,episode,env}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/proc, desc: imports point down only}]
        nn:
          files: ["${base-path}/{target,episode,env}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/nn, desc: imports point down only}]
        objective:
          files: ["${base-path}/{target,episode,env}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/objective, desc: imports point down only}]
        target:
          files: ["${base-path}/{episode,env}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/target, desc: imports point down only}]
        episode:
          files: ["${base-path}/env/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/episode, desc: imports point down only}]
        gymspace:
          files: ["${base-path}/env/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/gymspace, desc: imports point down only}]
        # These lie below every layer.
        leaves:
          files: ["${base-path}/internal/{arrowfile,atomicfile,download,fault,home,python,sheet}/**"]
          list-mode: lax
          deny: [{pkg: github.com/burnish-rl/burnish, desc: imports point down only}]
          allow: [github.com/burnish-rl/burnish/internal/fault, github.com/burnish-rl/burnish/internal/atomicfile, github.com/burnish-rl/burnish/internal/home]
        # The order above already forbids the reverse.
        any-target:
          files: ["${base-path}/internal/{record,report,search,learn}/**"]
          deny:
            - {pkg: github.com/burnish-rl/burnish/internal/onnx, desc: the root package carries things across}
            - {pkg: github.com/burnish-rl/burnish/internal/llvm, desc: the root package carries things across}
            - {pkg: github.com/burnish-rl/burnish/internal/design, desc: the root package carries things across}
