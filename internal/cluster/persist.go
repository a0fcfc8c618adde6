package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/burnish-rl/burnish/internal/fault"
)

// persist repeats a request, which must be harmless to repeat, through outages and elections.
func (c *Client) persist(ctx context.Context, timeout time.Duration, request func(context.Context) error) error {
	const mostDoubts = 8
	for since, doubts := time.Now(), 0; ; {
		link := c.currentLink()
		attempt, cancel := context.WithTimeout(ctx, timeout)
		stop := context.AfterFunc(link, cancel)
		err := request(attempt)
		stop()
		cancel()
		switch waited := time.Since(since); {
		case err == nil:
			return nil
		case ctx.Err() != nil || c.life.Err() != nil:
			return cmp.Or(context.Cause(ctx), context.Cause(c.life))
		case link.Err() != nil:
			since, doubts = time.Now(), 0 // an outage has its own clock
		case final(err):
			return err
		case !passing(err):
			// A server that is shutting down answers with many kinds of error.
			if doubts++; doubts > mostDoubts {
				return err
			}
		case waited > max(c.config.Patience, 2*timeout):
			return fmt.Errorf("the cluster at %s does not answer (%w); see its log, and run the same command to go on", c.servers, err)
		case waited > 2*requestTimeout:
			c.saySlow()
		}
		sleep(ctx, retryPause)
	}
}

// saySlow speaks for all the requests that wait, once a minute.
func (c *Client) saySlow() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.saidSlow) > time.Minute {
		c.saidSlow = time.Now()
		c.config.Say(fmt.Sprintf("the cluster at %s is slow to answer, or its disk is full; still trying", c.servers))
	}
}

// Error codes of JetStream that its client does not name.
const (
	codeNotLeader     jetstream.ErrorCode = 10009
	codeUnavailable   jetstream.ErrorCode = 10008
	codeStreamOffline jetstream.ErrorCode = 10118
	codeWriteInFlight jetstream.ErrorCode = 10164
	codeTooManyWrites jetstream.ErrorCode = 10167
)

// final reports whether an error is the server's considered answer.
func final(err error) bool {
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok && refusal.Code < 500 {
		return !passing(err)
	}
	return isAny(err, fault.ErrInput, nats.ErrMaxPayload, jetstream.ErrMsgNotFound, jetstream.ErrObjectNotFound, jetstream.ErrDigestMismatch)
}

func isAny(err error, known ...error) bool {
	return slices.ContainsFunc(known, func(target error) bool { return errors.Is(err, target) })
}

// passing reports whether an error is that of an outage or an election.
func passing(err error) bool {
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok {
		switch refusal.ErrorCode {
		case codeNotLeader, codeUnavailable, codeStreamOffline, codeWriteInFlight, codeTooManyWrites:
			return true
		}
		return false
	}
	_, broken := errors.AsType[*net.OpError](err)
	return broken || isAny(err, context.DeadlineExceeded, nats.ErrTimeout, nats.ErrNoResponders, jetstream.ErrNoStreamResponse,
		nats.ErrReconnectBufExceeded, nats.ErrConnectionReconnecting, nats.ErrDisconnected)
}

// sleep reports whether the whole time passed.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
