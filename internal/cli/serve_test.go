package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/burnish-rl/burnish/internal/llvm/llvmtest"
	"github.com/burnish-rl/burnish/internal/server/pb"
	"github.com/burnish-rl/burnish/internal/server/pb/pbconnect"
)

// announced is a server that a shell script has started.
type announced struct {
	Address, Token string
	PID            int

	script *exec.Cmd
	stdin  *os.File
}

func startServer(t *testing.T, script string) (a announced) {
	t.Helper()
	stdin, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer stdin.Close()
	a.script, a.stdin = exec.Command("sh", "-c", script), writer
	a.script.Stdin, a.script.Env = stdin, append(os.Environ(), "BURNISH_HOME="+t.TempDir(), tokenEnv+"=")
	stdout, _ := a.script.StdoutPipe()
	if err := a.script.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_, _ = writer.Close(), a.script.Process.Kill()
		_ = a.script.Wait()
	})
	line, _ := bufio.NewReader(stdout).ReadBytes('\n')
	if err := json.Unmarshal(line, &a); err != nil {
		t.Fatalf("%q: %v", line, err)
	}
	return a
}

func running(pid string) bool {
	stat, err := os.ReadFile("/proc/" + pid + "/stat")
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

func TestAChildServerOutlivesCtrlCButNotItsParent(t *testing.T) {
	llvmtest.Clang(t)
	for name, end := range map[string]func(announced) error{
		"its input ends": func(a announced) error { return a.stdin.Close() },
		"it is killed while its input stays open": func(a announced) error { return a.script.Process.Kill() },
	} {
		a := startServer(t, "burnish serve --child; true")
		socket, pid := strings.TrimPrefix(a.Address, "unix:"), strconv.Itoa(a.PID)
		if err := kill("INT", pid); err != nil {
			t.Fatal(err)
		}
		dial := func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", socket) }
		client := pbconnect.NewEnvironmentServiceClient(&http.Client{Transport: &http.Transport{DialContext: dial}}, "http://localhost")
		opened, err := client.Open(t.Context(), &pb.OpenRequest{Environment: "llvm-v0"})
		if err == nil {
			_, err = client.Reset(t.Context(), &pb.ResetRequest{Session: opened.Session})
		}
		if err != nil {
			t.Fatal(err)
		}
		family := []string{pid}
		lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
		for _, list := range lists {
			children, _ := os.ReadFile(list)
			family = append(family, strings.Fields(string(children))...)
		}
		if err := end(a); err != nil {
			t.Fatal(err)
		}
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
			for len(family) > 0 && !running(family[0]) {
				family = family[1:]
			}
			_, gone := os.Stat(filepath.Dir(socket))
			if gone != nil && len(family) == 0 {
				break
			}
			if time.Now().After(deadline) {
				t.Fatalf("when %s, %s or the processes %v are left", name, socket, family)
			}
		}
	}
}

func TestTheTokenIsMadeUpOrRead(t *testing.T) {
	const serve, token = "exec burnish serve --json --listen localhost:0", "0123456789abcdef"
	file := filepath.Join(t.TempDir(), "token")
	if err := os.WriteFile(file, []byte("\uFEFF"+token+"\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for script, given := range map[string]string{serve: "", serve + " --token-file '" + file + "'": token, "export " + tokenEnv + "=" + token + "; " + serve: token} {
		a := startServer(t, script)
		request, _ := http.NewRequest(http.MethodPost, a.Address+pbconnect.EnvironmentServiceDescribeProcedure, strings.NewReader("{}"))
		request.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + given + a.Token}}
		reply, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		if body, _ := io.ReadAll(reply.Body); !strings.Contains(string(body), "CartPole-v1") {
			t.Errorf("%s: %s", script, body)
		}
		if err := kill("TERM", strconv.Itoa(a.PID)); err != nil || a.script.Wait() != nil {
			t.Errorf("%s did not end well: %v, %v", script, err, a.script.ProcessState)
		}
	}
}
