package cluster

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/burnish-rl/burnish/internal/fault"
)

const (
	// StreamsVersion is the format of what a cluster stores.
	StreamsVersion = 1
	versionField   = "burnish.format"
	// keepFor is how long a server keeps a task, an outcome or a file.
	keepFor = 7 * 24 * time.Hour
	// lease is how long a worker may be silent before its task goes to another.
	lease = 5 * time.Second
)

// Every subject is the cluster's name, one of these words, and what the comment says.
const (
	onTask    = "task"    // QUEUE.KEY: an order, stored until a worker acknowledges it
	onResult  = "result"  // KEY: a product, stored once
	onAside   = "aside"   // KEY: an aside, stored
	onHistory = "history" // KEY: a history, stored
	onWake    = "wake"    // QUEUE: a hint, to one idle worker, that there is a task
	onDone    = "done"    // KEY: a hint that there is an outcome
	onHolder  = "holder"  // KEY: answered by the worker that runs the task
	onRoll    = "roll"    // the asker's version: answered by every worker, of any version, with its WorkerStatus
)

func (c *Client) subject(words ...string) string {
	return c.credentials.Name + "." + strings.Join(words, ".")
}

func lastWord(subject string) string { return subject[strings.LastIndexByte(subject, '.')+1:] }

// route is what decides which workers may take a task. Each has a queue.
type route struct {
	Version string `json:"version"`
	Kind    string `json:"kind"`
	Needs   string `json:"needs"`
}

func (r route) queue() string { return digestOf(r)[:20] }

func digestOf(value any) string {
	text, _ := json.Marshal(value) // of strings and numbers only
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}

// order is a task in its queue.
type order struct {
	route
	Alone bool   `json:"alone"`
	Label string `json:"label"`
	Input parcel `json:"input"`
}

func (o order) key() string {
	o.Label, o.Input = "", o.Input.bare()
	return digestOf(o)[:32]
}

// product is the stored result of a task.
type product struct {
	Worker  string  `json:"worker"`
	Seconds float64 `json:"seconds"`
	Output  parcel  `json:"output"`
}

// aside is a task that is no longer tried.
type aside struct {
	Why   SetAsideError `json:"why"`
	Order order         `json:"order"`
}

// open finds the streams, or makes them.
func (c *Client) open(ctx context.Context) (err error) {
	if c.js, err = jetstream.New(c.conn); err != nil {
		return err
	}
	ctx, release := c.bind(ctx)
	defer release(nil)
	limited, cancel := context.WithTimeout(ctx, 3*requestTimeout)
	defer cancel()
	err = c.persist(limited, requestTimeout, func(ctx context.Context) (err error) {
		if _, err := c.js.AccountInfo(ctx); err != nil {
			return err
		}
		c.tasks, c.outcomes, c.files, err = c.declare(ctx)
		return err
	})
	switch {
	case err == nil || ctx.Err() != nil || errors.Is(err, fault.ErrInput):
		return err
	case errors.Is(err, jetstream.ErrJetStreamNotEnabled) || errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount):
		return fault.Inputf("the server at %s has no JetStream for the user in %s; enable it there, or use `burnish cluster start`", c.servers, c.credentials.path)
	case limited.Err() != nil:
		return fmt.Errorf("JetStream at %s does not answer; most of its servers must be up", c.servers)
	}
	return fault.Inputf("the cluster at %s cannot hold burnish's streams (%w); see name and replicas in %s", c.servers, err, c.credentials.path)
}

// declare makes the streams that are missing. One that exists stays as its administrator has it.
func (c *Client) declare(ctx context.Context) (tasks, outcomes jetstream.Stream, files jetstream.ObjectStore, err error) {
	name, replicas := c.credentials.Name, c.credentials.Replicas
	if replicas == 0 && c.conn.ConnectedClusterName() != "" {
		replicas = 3
	}
	metadata := map[string]string{versionField: strconv.Itoa(StreamsVersion)}
	stream := func(config jetstream.StreamConfig) (jetstream.Stream, error) {
		config.MaxAge, config.Replicas, config.Metadata = keepFor, replicas, metadata
		s, err := c.js.Stream(ctx, config.Name)
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			s, err = c.js.CreateStream(ctx, config)
		}
		if err != nil {
			return nil, err
		}
		return s, c.checkOurs(config.Name, s.CachedInfo().Config.Metadata)
	}
	tasks, err = stream(jetstream.StreamConfig{Name: name + "_tasks", Subjects: []string{c.subject(onTask, "*", "*")}, Retention: jetstream.WorkQueuePolicy})
	if err != nil {
		return nil, nil, nil, err
	}
	outcomes, err = stream(jetstream.StreamConfig{
		Name: name + "_outcomes", Subjects: []string{c.subject(onResult, "*"), c.subject(onAside, "*"), c.subject(onHistory, "*")}, MaxMsgsPerSubject: 1,
		// A direct read is cheaper, but a replica that answers it may be behind.
		AllowDirect: replicas <= 1,
	})
	if err != nil {
		return nil, nil, nil, err
	}
	files, err = c.js.ObjectStore(ctx, name+"_files")
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		files, err = c.js.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: name + "_files", TTL: keepFor, Replicas: replicas, Metadata: metadata})
	}
	if err != nil {
		return nil, nil, nil, err
	}
	status, err := files.Status(ctx)
	if err != nil {
		return nil, nil, nil, err
	}
	return tasks, outcomes, files, c.checkOurs(name+"_files", status.Metadata())
}

func (c *Client) checkOurs(stream string, metadata map[string]string) error {
	switch format, err := strconv.Atoi(metadata[versionField]); {
	case err != nil:
		return fault.Inputf("the stream %s at %s belongs to something else; set another name in %s", stream, c.servers, c.credentials.path)
	case format > StreamsVersion:
		return fault.Inputf("the cluster at %s holds format %d, and this burnish reads up to %d; install a newer burnish, or set another name in %s", c.servers, format, StreamsVersion, c.credentials.path)
	}
	return nil
}

// request is persist for a short request to the streams, which it makes again if the server has lost them.
func (c *Client) request(ctx context.Context, do func(context.Context) error) error {
	return c.persist(ctx, requestTimeout, c.restoring(do))
}

func (c *Client) restoring(do func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		err := do(ctx)
		if errors.Is(err, jetstream.ErrStreamNotFound) || errors.Is(err, jetstream.ErrNoStreamResponse) || errors.Is(err, nats.ErrNoResponders) {
			if _, _, _, err = c.declare(ctx); err == nil {
				err = do(ctx)
			}
		}
		return err
	}
}

// store writes a value over the subject's last.
func (c *Client) store(ctx context.Context, subject string, value any, options ...jetstream.PublishOpt) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	err = c.request(ctx, func(ctx context.Context) error {
		_, err := c.js.Publish(ctx, subject, data, options...)
		return err
	})
	if errors.Is(err, nats.ErrMaxPayload) {
		return fileError{fault.Inputf("the names of its files do not fit in a message of %d bytes", c.conn.MaxPayload())}
	}
	return c.refused(err)
}

// refused explains a write that the server would not take, which is mostly for lack of room.
func (c *Client) refused(err error) error {
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok {
		return fmt.Errorf("the cluster at %s stores no more (%w); check its disk and its limits", c.servers, refusal)
	}
	return err
}

// storeFirst writes a value unless the subject has one, and reports whether it did.
func (c *Client) storeFirst(ctx context.Context, subject string, value any) (bool, error) {
	err := c.store(ctx, subject, value, jetstream.WithExpectLastSequencePerSubject(0))
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok && refusal.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence {
		return false, nil
	}
	return err == nil, err
}

// load reads a result, an aside or a history. It returns nil if there is none, and removes one that is not JSON.
func load[T any](ctx context.Context, c *Client, on, key string) (*T, error) {
	var message *jetstream.RawStreamMsg
	err := c.request(ctx, func(ctx context.Context) (err error) {
		message, err = c.outcomes.GetLastMsgForSubject(ctx, c.subject(on, key))
		return err
	})
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	value := new(T)
	if json.Unmarshal(message.Data, value) != nil {
		return nil, c.erase(ctx, c.outcomes, on, key)
	}
	return value, nil
}

// outcome returns a task's result or, without one, why it was set aside, or neither.
func (c *Client) outcome(ctx context.Context, key string) (*product, *aside, error) {
	p, err := load[product](ctx, c, onResult, key)
	if p != nil || err != nil {
		return p, nil, err
	}
	a, err := load[aside](ctx, c, onAside, key)
	return nil, a, err
}

func (c *Client) settled(ctx context.Context, key string) (bool, error) {
	p, a, err := c.outcome(ctx, key)
	return p != nil || a != nil, err
}

func (c *Client) erase(ctx context.Context, stream jetstream.Stream, words ...string) error {
	return c.request(ctx, func(ctx context.Context) error {
		return stream.Purge(ctx, jetstream.WithPurgeSubject(c.subject(words...)))
	})
}

// list returns the keys that a stream holds under a wildcard.
func (c *Client) list(ctx context.Context, stream jetstream.Stream, words ...string) (map[string]bool, error) {
	keys := map[string]bool{}
	err := c.request(ctx, func(ctx context.Context) error {
		// Info writes to its handle, so it cannot be called on the shared one.
		own, err := c.js.Stream(ctx, stream.CachedInfo().Config.Name)
		if err != nil {
			return err
		}
		info, err := own.Info(ctx, jetstream.WithSubjectFilter(c.subject(words...)))
		if err != nil {
			return err
		}
		for subject := range info.State.Subjects {
			keys[lastWord(subject)] = true
		}
		return nil
	})
	return keys, err
}

// hint tells others to look. If it is lost they look a little later.
func (c *Client) hint(words ...string) { _ = c.conn.Publish(c.subject(words...), nil) }
