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
      rules:
        # The order below already forbids the reverse.
        any-target:
          files: ["${base-path}/internal/{record,report,search,learn}/**"]
          deny:
            - {pkg: github.com/burnish-rl/burnish/internal/onnx, desc: the root package carries things across}
            - {pkg: github.com/burnish-rl/burnish/internal/llvm, desc: the root package carries things across}
            - {pkg: github.com/burnish-rl/burnish/internal/design, desc: the root package carries things across}
        # The rest is written by `go test ./internal/layers -update`. A layer's rule names the files that may not import it.
        cli:
          files: ["${base-path}/*.go", "${base-path}/{target,episode,env,internal/{doctest,advice,adapt,batch,sweep,dispatch,errand,server,manual,leaderboard,experiment,guard,capability,agent,workload,cc,shrink,record,shipped,report,cluster,search,learn,onnx,llvm,design,tasks,gym,store,proc,nn,objective,gymspace,arrowfile,sheet,download,python,atomicfile,home,version,words,fault,peertest,alloctest,layers}}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/cli$, desc: imports point down only}, {pkg: github.com/burnish-rl/burnish/internal/cli/, desc: imports point down only}]
        doctest:
          files: ["${base-path}/*.go", "${base-path}/{target,episode,env,internal/{advice,adapt,batch,sweep,dispatch,errand,server,manual,leaderboard,experiment,guard,capability,agent,workload,cc,shrink,record,shipped,report,cluster,search,learn,onnx,llvm,design,tasks,gym,store,proc,nn,objective,gymspace,arrowfile,sheet,download,python,atomicfile,home,version,words,fault,peertest,alloctest,layers}}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/doctest$, desc: imports point down only}, {pkg: github.com/burnish-rl/burnish/internal/doctest/, desc: imports point down only}]
        advice:
          files: ["${base-path}/*.go", "${base-path}/{target,episode,env,internal/{adapt,batch,sweep,dispatch,errand,server,manual,leaderboard,experiment,guard,capability,agent,workload,cc,shrink,record,shipped,report,cluster,search,learn,onnx,llvm,design,tasks,gym,store,proc,nn,objective,gymspace,arrowfile,sheet,download,python,atomicfile,home,version,words,fault,peertest,alloctest,layers}}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/advice$, desc: imports point down only}, {pkg: github.com/burnish-rl/burnish/internal/advice/, desc: imports point down only}]
        adapt:
          files: ["${base-path}/*.go", "${base-path}/{target,episode,env,internal/{batch,sweep,dispatch,errand,server,manual,leaderboard,experiment,guard,capability,agent,workload,cc,shrink,record,shipped,report,cluster,search,learn,onnx,llvm,design,tasks,gym,store,proc,nn,objective,gymspace,arrowfile,sheet,download,python,atomicfile,home,version,words,fault,peertest,alloctest,layers}}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/adapt$, desc: imports point down only}, {pkg: github.com/burnish-rl/burnish/internal/adapt/, desc: imports point down only}]
        batch:
          files: ["${base-path}/*.go", "${base-path}/{target,episode,env,internal/{sweep,dispatch,errand,server,manual,leaderboard,experiment,guard,capability,agent,workload,cc,shrink,record,shipped,report,cluster,search,learn,onnx,llvm,design,tasks,gym,store,proc,nn,objective,gymspace,arrowfile,sheet,download,python,atomicfile,home,version,words,fault,peertest,alloctest,layers}}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/batch$, desc: imports point down only}, {pkg: github.com/burnish-rl/burnish/internal/batch/, desc: imports point down only}]
        sweep:
          files: ["${base-path}/*.go", "${base-path}/{target,episode,env,internal/{dispatch,errand,server,manual,leaderboard,experiment,guard,capability,agent,workload,cc,shrink,record,shipped,report,cluster,search,learn,onnx,llvm,design,tasks,gym,store,proc,nn,objective,gymspace,arrowfile,sheet,download,python,atomicfile,home,version,words,fault,peertest,alloctest,layers}}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/sweep$, desc: imports point down only}, {pkg: github.com/burnish-rl/burnish/internal/sweep/, desc: imports point down only}]
        dispatch:
          files: ["${base-path}/*.go", "${base-path}/{target,episode,env,internal/{errand,server,manual,leaderboard,experiment,guard,capability,agent,workload,cc,shrink,record,shipped,report,cluster,search,learn,onnx,llvm,design,tasks,gym,store,proc,nn,objective,gymspace,arrowfile,sheet,download,python,atomicfile,home,version,words,fault,peertest,alloctest,layers}}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/dispatch$, desc: imports point down only}, {pkg: github.com/burnish-rl/burnish/internal/dispatch/, desc: imports point down only}]
        burnish:
          files: ["${base-path}/{target,episode,env,internal/{errand,server,manual,leaderboard,experiment,guard,capability,agent,workload,cc,shrink,record,shipped,report,cluster,search,learn,onnx,llvm,design,tasks,gym,store,proc,nn,objective,gymspace,arrowfile,sheet,download,python,atomicfile,home,version,words,fault,peertest,alloctest,layers}}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish$, desc: imports point down only}]
        errand:
          files: ["${base-path}/{target,episode,env,internal/{server,manual,leaderboard,experiment,guard,capability,agent,workload,cc,shrink,record,shipped,report,cluster,search,learn,onnx,llvm,design,tasks,gym,store,proc,nn,objective,gymspace,arrowfile,sheet,download,python,atomicfile,home,version,words,fault,peertest,alloctest,layers}}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/errand$, desc: imports point down only}, {pkg: github.com/burnish-rl/burnish/internal/errand/, desc: imports point down only}]
        server:
          files: ["${base-path}/{target,episode,env,internal/{manual,leaderboard,experiment,guard,capability,agent,workload,cc,shrink,record,shipped,report,cluster,search,learn,onnx,llvm,design,tasks,gym,store,proc,nn,objective,gymspace,arrowfile,sheet,download,python,atomicfile,home,version,words,fault,peertest,alloctest,layers}}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/server$, desc: imports point down only}, {pkg: github.com/burnish-rl/burnish/internal/server/, desc: imports point down only}]
        manual:
          files: ["${base-path}/{target,episode,env,internal/{leaderboard,experiment,guard,capability,agent,workload,cc,shrink,record,shipped,report,cluster,search,learn,onnx,llvm,design,tasks,gym,store,proc,nn,objective,gymspace,arrowfile,sheet,download,python,atomicfile,home,version,words,fault,peertest,alloctest,layers}}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/manual$, desc: imports point down only}, {pkg: github.com/burnish-rl/burnish/internal/manual/, desc: imports point down only}]
        leaderboard:
          files: ["${base-path}/{target,episode,env,internal/{experiment,guard,capability,agent,workload,cc,shrink,record,shipped,report,cluster,search,learn,onnx,llvm,design,tasks,gym,store,proc,nn,objective,gymspace,arrowfile,sheet,download,python,atomicfile,home,version,words,fault,peertest,alloctest,layers}}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/leaderboard$, desc: imports point down only}, {pkg: github.com/burnish-rl/burnish/internal/leaderboard/, desc: imports point down only}]
        experiment:
          files: ["${base-path}/{target,episode,env,internal/{guard,capability,agent,workload,cc,shrink,record,shipped,report,cluster,search,learn,onnx,llvm,design,tasks,gym,store,proc,nn,objective,gymspace,arrowfile,sheet,download,python,atomicfile,home,version,words,fault,peertest,alloctest,layers}}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/experiment$, desc: imports point down only}, {pkg: github.com/burnish-rl/burnish/internal/experiment/, desc: imports point down only}]
        guard:
          files: ["${base-path}/{target,episode,env,internal/{capability,agent,workload,cc,shrink,record,shipped,report,cluster,search,learn,onnx,llvm,design,tasks,gym,store,proc,nn,objective,gymspace,arrowfile,sheet,download,python,atomicfile,home,version,words,fault,peertest,alloctest,layers}}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/guard$, desc: imports point down only}, {pkg: github.com/burnish-rl/burnish/internal/guard/, desc: imports point down only}]
        capability:
          files: ["${base-path}/{target,episode,env,internal/{agent,workload,cc,shrink,record,shipped,report,cluster,search,learn,onnx,llvm,design,tasks,gym,store,proc,nn,objective,gymspace,arrowfile,sheet,download,python,atomicfile,home,version,words,fault,peertest,alloctest,layers}}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/capability$, desc: imports point down only}, {pkg: github.com/burnish-rl/burnish/internal/capability/, desc: imports point down only}]
        agent:
          files: ["${base-path}/{target,episode,env,internal/{workload,cc,shrink,record,shipped,report,cluster,search,learn,onnx,llvm,design,tasks,gym,store,proc,nn,objective,gymspace,arrowfile,sheet,download,python,atomicfile,home,version,words,fault,peertest,alloctest,layers}}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/agent$, desc: imports point down only}, {pkg: github.com/burnish-rl/burnish/internal/agent/, desc: imports point down only}]
        workload:
          files: ["${base-path}/{target,episode,env,internal/{cc,shrink,record,shipped,report,cluster,search,learn,onnx,llvm,design,tasks,gym,store,proc,nn,objective,gymspace,arrowfile,sheet,download,python,atomicfile,home,version,words,fault,peertest,alloctest,layers}}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/workload$, desc: imports point down only}, {pkg: github.com/burnish-rl/burnish/internal/workload/, desc: imports point down only}]
        cc:
          files: ["${base-path}/{target,episode,env,internal/{shrink,record,shipped,report,cluster,search,learn,onnx,llvm,design,tasks,gym,store,proc,nn,objective,gymspace,arrowfile,sheet,download,python,atomicfile,home,version,words,fault,peertest,alloctest,layers}}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/cc$, desc: imports point down only}, {pkg: github.com/burnish-rl/burnish/internal/cc/, desc: imports point down only}]
        shrink:
          files: ["${base-path}/{target,episode,env,internal/{record,shipped,report,cluster,search,learn,onnx,llvm,design,tasks,gym,store,proc,nn,objective,gymspace,arrowfile,sheet,download,python,atomicfile,home,version,words,fault,peertest,alloctest,layers}}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/shrink$, desc: imports point down only}, {pkg: github.com/burnish-rl/burnish/internal/shrink/, desc: imports point down only}]
        record:
          files: ["${base-path}/{target,episode,env,internal/{shipped,report,cluster,search,learn,onnx,llvm,design,tasks,gym,store,proc,nn,objective,gymspace,arrowfile,sheet,download,python,atomicfile,home,version,words,fault,peertest,alloctest,layers}}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/record$, desc: imports point down only}, {pkg: github.com/burnish-rl/burnish/internal/record/, desc: imports point down only}]
        shipped:
          files: ["${base-path}/{target,episode,env,internal/{report,cluster,search,learn,onnx,llvm,design,tasks,gym,store,proc,nn,objective,gymspace,arrowfile,sheet,download,python,atomicfile,home,version,words,fault,peertest,alloctest,layers}}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/shipped$, desc: imports point down only}, {pkg: github.com/burnish-rl/burnish/internal/shipped/, desc: imports point down only}]
        report:
          files: ["${base-path}/{target,episode,env,internal/{cluster,search,learn,onnx,llvm,design,tasks,gym,store,proc,nn,objective,gymspace,arrowfile,sheet,download,python,atomicfile,home,version,words,fault,peertest,alloctest,layers}}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/report$, desc: imports point down only}, {pkg: github.com/burnish-rl/burnish/internal/report/, desc: imports point down only}]
        cluster:
          files: ["${base-path}/{target,episode,env,internal/{search,learn,onnx,llvm,design,tasks,gym,store,proc,nn,objective,gymspace,arrowfile,sheet,download,python,atomicfile,home,version,words,fault,peertest,alloctest,layers}}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/cluster$, desc: imports point down only}, {pkg: github.com/burnish-rl/burnish/internal/cluster/, desc: imports point down only}]
        search:
          files: ["${base-path}/{target,episode,env,internal/{learn,onnx,llvm,design,tasks,gym,store,proc,nn,objective,gymspace,arrowfile,sheet,download,python,atomicfile,home,version,words,fault,peertest,alloctest,layers}}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/search$, desc: imports point down only}, {pkg: github.com/burnish-rl/burnish/internal/search/, desc: imports point down only}]
        learn:
          files: ["${base-path}/{target,episode,env,internal/{onnx,llvm,design,tasks,gym,store,proc,nn,objective,gymspace,arrowfile,sheet,download,python,atomicfile,home,version,words,fault,peertest,alloctest,layers}}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/learn$, desc: imports point down only}, {pkg: github.com/burnish-rl/burnish/internal/learn/, desc: imports point down only}]
        onnx:
          files: ["${base-path}/{target,episode,env,internal/{llvm,design,tasks,gym,store,proc,nn,objective,gymspace,arrowfile,sheet,download,python,atomicfile,home,version,words,fault,peertest,alloctest,layers}}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/onnx$, desc: imports point down only}, {pkg: github.com/burnish-rl/burnish/internal/onnx/, desc: imports point down only}]
        llvm:
          files: ["${base-path}/{target,episode,env,internal/{design,tasks,gym,store,proc,nn,objective,gymspace,arrowfile,sheet,download,python,atomicfile,home,version,words,fault,peertest,alloctest,layers}}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/llvm$, desc: imports point down only}, {pkg: github.com/burnish-rl/burnish/internal/llvm/, desc: imports point down only}]
        design:
          files: ["${base-path}/{target,episode,env,internal/{tasks,gym,store,proc,nn,objective,gymspace,arrowfile,sheet,download,python,atomicfile,home,version,words,fault,peertest,alloctest,layers}}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/design$, desc: imports point down only}, {pkg: github.com/burnish-rl/burnish/internal/design/, desc: imports point down only}]
        tasks:
          files: ["${base-path}/{target,episode,env,internal/{gym,store,proc,nn,objective,gymspace,arrowfile,sheet,download,python,atomicfile,home,version,words,fault,peertest,alloctest,layers}}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/tasks$, desc: imports point down only}, {pkg: github.com/burnish-rl/burnish/internal/tasks/, desc: imports point down only}]
        gym:
          files: ["${base-path}/{target,episode,env,internal/{store,proc,nn,objective,gymspace,arrowfile,sheet,download,python,atomicfile,home,version,words,fault,peertest,alloctest,layers}}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/gym$, desc: imports point down only}, {pkg: github.com/burnish-rl/burnish/internal/gym/, desc: imports point down only}]
        store:
          files: ["${base-path}/{target,episode,env,internal/{proc,nn,objective,gymspace,arrowfile,sheet,download,python,atomicfile,home,version,words,fault,peertest,alloctest,layers}}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/store$, desc: imports point down only}, {pkg: github.com/burnish-rl/burnish/internal/store/, desc: imports point down only}]
        proc:
          files: ["${base-path}/{target,episode,env,internal/{nn,objective,gymspace,arrowfile,sheet,download,python,atomicfile,home,version,words,fault,peertest,alloctest,layers}}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/proc$, desc: imports point down only}, {pkg: github.com/burnish-rl/burnish/internal/proc/, desc: imports point down only}]
        nn:
          files: ["${base-path}/{target,episode,env,internal/{objective,gymspace,arrowfile,sheet,download,python,atomicfile,home,version,words,fault,peertest,alloctest,layers}}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/nn$, desc: imports point down only}, {pkg: github.com/burnish-rl/burnish/internal/nn/, desc: imports point down only}]
        objective:
          files: ["${base-path}/{target,episode,env,internal/{gymspace,arrowfile,sheet,download,python,atomicfile,home,version,words,fault,peertest,alloctest,layers}}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/objective$, desc: imports point down only}, {pkg: github.com/burnish-rl/burnish/internal/objective/, desc: imports point down only}]
        target:
          files: ["${base-path}/{episode,env,internal/{gymspace,arrowfile,sheet,download,python,atomicfile,home,version,words,fault,peertest,alloctest,layers}}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/target, desc: imports point down only}]
        episode:
          files: ["${base-path}/{env,internal/{gymspace,arrowfile,sheet,download,python,atomicfile,home,version,words,fault,peertest,alloctest,layers}}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/episode, desc: imports point down only}]
        gymspace:
          files: ["${base-path}/{env,internal/{arrowfile,sheet,download,python,atomicfile,home,version,words,fault,peertest,alloctest,layers}}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/gymspace$, desc: imports point down only}, {pkg: github.com/burnish-rl/burnish/internal/gymspace/, desc: imports point down only}]
        env:
          files: ["${base-path}/{internal/{arrowfile,sheet,download,python,atomicfile,home,version,words,fault,peertest,alloctest,layers}}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/env, desc: imports point down only}]
        arrowfile:
          files: ["${base-path}/{internal/{sheet,download,python,atomicfile,home,version,words,fault,peertest,alloctest,layers}}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/arrowfile$, desc: imports point down only}, {pkg: github.com/burnish-rl/burnish/internal/arrowfile/, desc: imports point down only}]
        sheet:
          files: ["${base-path}/{internal/{download,python,atomicfile,home,version,words,fault,peertest,alloctest,layers}}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/sheet$, desc: imports point down only}, {pkg: github.com/burnish-rl/burnish/internal/sheet/, desc: imports point down only}]
        download:
          files: ["${base-path}/{internal/{python,atomicfile,home,version,words,fault,peertest,alloctest,layers}}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/download$, desc: imports point down only}, {pkg: github.com/burnish-rl/burnish/internal/download/, desc: imports point down only}]
        python:
          files: ["${base-path}/{internal/{atomicfile,home,version,words,fault,peertest,alloctest,layers}}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/python$, desc: imports point down only}, {pkg: github.com/burnish-rl/burnish/internal/python/, desc: imports point down only}]
        atomicfile:
          files: ["${base-path}/{internal/{home,version,words,fault,peertest,alloctest,layers}}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/atomicfile$, desc: imports point down only}, {pkg: github.com/burnish-rl/burnish/internal/atomicfile/, desc: imports point down only}]
        home:
          files: ["${base-path}/{internal/{version,words,fault,peertest,alloctest,layers}}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/home$, desc: imports point down only}, {pkg: github.com/burnish-rl/burnish/internal/home/, desc: imports point down only}]
        version:
          files: ["${base-path}/{internal/{words,fault,peertest,alloctest,layers}}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/version$, desc: imports point down only}, {pkg: github.com/burnish-rl/burnish/internal/version/, desc: imports point down only}]
        words:
          files: ["${base-path}/{internal/{fault,peertest,alloctest,layers}}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/words$, desc: imports point down only}, {pkg: github.com/burnish-rl/burnish/internal/words/, desc: imports point down only}]
        fault:
          files: ["${base-path}/{internal/{peertest,alloctest,layers}}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/fault$, desc: imports point down only}, {pkg: github.com/burnish-rl/burnish/internal/fault/, desc: imports point down only}]
        peertest:
          files: ["${base-path}/{internal/{alloctest,layers}}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/peertest$, desc: imports point down only}, {pkg: github.com/burnish-rl/burnish/internal/peertest/, desc: imports point down only}]
        alloctest:
          files: ["${base-path}/{internal/{layers}}/**"]
          deny: [{pkg: github.com/burnish-rl/burnish/internal/alloctest$, desc: imports point down only}, {pkg: github.com/burnish-rl/burnish/internal/alloctest/, desc: imports point down only}]
