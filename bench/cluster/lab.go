package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/burnish-rl/burnish/internal/cluster"
	"github.com/burnish-rl/burnish/internal/home"
)

const (
	partEnv = "BENCH_CLUSTER_PART"
	dirEnv  = "BENCH_CLUSTER_DIR"
	subnet  = "10.77.0."
)

// isolate runs this program again for one part, in new network, mount and process namespaces. The
// kernel removes every link and process in them when the part ends, however it ends.
func isolate(ctx context.Context, part string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	// The server's disk is part of the measurement, and /tmp may be memory.
	if err := os.MkdirAll("build", 0o777); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("build", "bench-cluster-")
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	if err != nil {
		return err
	}
	args := []string{"--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"}
	if os.Geteuid() != 0 {
		args = append(args, "--map-root-user")
	}
	cmd := exec.CommandContext(ctx, "unshare", append(append(args, self), os.Args[1:]...)...)
	cmd.Env = append(os.Environ(), partEnv+"="+part, dirEnv+"="+dir, "PATH="+os.Getenv("PATH")+":/usr/sbin:/sbin")
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil && ctx.Err() == nil {
		return fmt.Errorf("%w; the logs are in %s", err, dir)
	}
	for tries := 0; os.RemoveAll(dir) != nil && tries < 50; tries++ {
		time.Sleep(100 * time.Millisecond) // after an interruption, its processes are still dying
	}
	return ctx.Err()
}

// lab is a bridge, the hosts on it, and a server on one of them. This process is on the bridge too.
type lab struct {
	settings
	dir   string
	hosts int

	serverHost *host
	server     *process
	// url and credentials are the values of --cluster and --cluster-credentials.
	url, credentials string
}

func runInLab(ctx context.Context, s settings, p part) (err error) {
	if os.Getpid() != 1 {
		return fmt.Errorf("%s is set outside the namespaces", partEnv)
	}
	l := &lab{settings: s, dir: os.Getenv(dirEnv)}
	err = script(
		"mount -t tmpfs tmpfs /run", // where ip keeps the names of namespaces
		"ip link set lo up",
		"ip link add hub type bridge",
		"ip address add "+subnet+"254/24 dev hub",
		"ip link set hub up",
	)
	if err != nil {
		return err
	}
	if l.serverHost, err = l.addHost("server"); err != nil {
		return err
	}
	l.url, l.credentials = "tls://"+l.serverHost.address+":4222", filepath.Join(l.serverHost.dir, "cluster", "credentials.toml")
	if err := l.startServer(ctx); err != nil {
		return err
	}
	return p.run(ctx, l)
}

// script runs commands whose words hold no spaces.
func script(lines ...string) error {
	for _, line := range lines {
		words := strings.Fields(line)
		if output, err := exec.Command(words[0], words[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w: %s", line, err, output)
		}
	}
	return nil
}

func (l *lab) startServer(ctx context.Context) (err error) {
	l.server, err = l.serverHost.start(ctx, l.serverHost.command(l.burnish, "cluster", "start", "--listen", ":4222", "--dir", filepath.Dir(l.credentials)))
	return err
}

// clusterFlags are what a burnish command needs to use the lab's server.
func (l *lab) clusterFlags() []string {
	return []string{"--cluster", l.url, "--cluster-credentials", l.credentials}
}

// host is a network namespace with its own home, temporary folder and machine lock.
type host struct {
	name, address, dir string
	// cores, if not "", is the list of processors that its commands may use, as taskset reads it.
	cores string
}

// addHost puts a host on the bridge. Its name has at most 15 characters.
func (l *lab) addHost(name string) (*host, error) {
	l.hosts++
	h := &host{name: name, address: subnet + strconv.Itoa(l.hosts), dir: filepath.Join(l.dir, name)}
	if err := os.MkdirAll(filepath.Join(h.dir, "tmp"), 0o777); err != nil {
		return nil, err
	}
	return h, script(
		"ip netns add "+name,
		"ip link add name "+name+" type veth peer name eth0 netns "+name,
		"ip link set dev "+name+" master hub up",
		"ip -n "+name+" address add "+h.address+"/24 dev eth0",
		"ip -n "+name+" link set eth0 up",
		"ip -n "+name+" link set lo up",
	)
}

// cut drops the host's packets without telling either end, as a failed switch does.
func (h *host) cut() error  { return script("ip link set dev " + h.name + " nomaster") }
func (h *host) mend() error { return script("ip link set dev " + h.name + " master hub") }

// command prepares a command on the host.
func (h *host) command(program string, args ...string) *exec.Cmd {
	prefix := []string{"netns", "exec", h.name}
	if h.cores != "" {
		prefix = append(prefix, "taskset", "--cpu-list", h.cores)
	}
	cmd := exec.Command("ip", append(append(prefix, program), args...)...)
	cmd.Env = append(os.Environ(), home.Env+"="+filepath.Join(h.dir, "home"), cluster.LockDirEnv+"="+h.dir, "TMPDIR="+filepath.Join(h.dir, "tmp"))
	return cmd
}

// process is a command that runs in the background.
type process struct {
	cmd   *exec.Cmd
	ended chan struct{}
}

// firstWrite is closed by the first write to it.
type firstWrite chan struct{}

func (w firstWrite) Write(p []byte) (int, error) {
	select {
	case <-w:
	default:
		close(w)
	}
	return len(p), nil
}

// start returns once the command prints, as a server or a worker does when it is ready. Its messages go to the host's log.
func (h *host) start(ctx context.Context, cmd *exec.Cmd) (*process, error) {
	log, err := os.OpenFile(filepath.Join(h.dir, "log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	ready, p := make(firstWrite), &process{cmd, make(chan struct{})}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = ready, log, time.Second
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		defer close(p.ended)
		_ = cmd.Wait()
	}()
	select {
	case <-ready:
		return p, nil
	case <-p.ended:
		return nil, fmt.Errorf("%s ended before it was ready", cmd)
	case <-ctx.Done():
		p.kill()
		return nil, ctx.Err()
	}
}

func (p *process) over() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// kill sends SIGKILL, and stop SIGINT. Both wait for the end.
func (p *process) kill() { _ = p.cmd.Process.Kill(); <-p.ended }
func (p *process) stop() { _ = p.cmd.Process.Signal(os.Interrupt); <-p.ended }
