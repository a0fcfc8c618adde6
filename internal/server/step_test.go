package server

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/burnish-rl/burnish/internal/server/pb/pbconnect"
)

// BenchmarkStep is what the server adds to a step. The client is a bare socket, so that it adds next to nothing.
func BenchmarkStep(b *testing.B) {
	s := start(b, Options{})
	body, err := proto.Marshal(stepOf(s.begin("counter", false), add))
	must(b, err)
	conn, err := net.Dial("unix", strings.TrimPrefix(s.address, unixPrefix))
	must(b, err)
	defer conn.Close()
	request := fmt.Appendf(nil, "POST %s HTTP/1.1\r\nHost: x\r\nContent-Type: application/proto\r\nContent-Length: %d\r\n\r\n%s", pbconnect.EnvironmentServiceStepProcedure, len(body), body)
	reply := make([]byte, 4096)
	b.ReportAllocs()
	for b.Loop() {
		_, _ = conn.Write(request)
		if _, err := conn.Read(reply); err != nil || string(reply[:12]) != "HTTP/1.1 200" {
			b.Fatalf("%.200s: %v", reply, err)
		}
	}
}
