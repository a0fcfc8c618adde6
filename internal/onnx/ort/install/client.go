package install

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/burnish-rl/burnish/internal/fault"
)

// stallTimeout is how long a server may stay silent. A mirror may fetch the
// whole wheel before it sends the first byte.
const stallTimeout = 3 * time.Minute

// index is a package index and the means to reach it.
type index struct {
	url  *url.URL // without credentials, so it can be shown
	user *url.Userinfo
	http *http.Client
}

func newIndex(address string, pip pipSettings) (*index, error) {
	if address == "" && pip.enabled("no-index") {
		return nil, fault.Inputf("pip is configured with no-index, so nothing is downloaded; install onnxruntime with pip, or name its library")
	}
	u, err := url.Parse(cmp.Or(address, pip["index-url"], defaultIndex))
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "" {
		// Neither the address nor the parser's message is shown: both may hold a password.
		return nil, fault.Inputf("the package index is not a valid http or https URL; check PIP_INDEX_URL and index-url in pip's configuration")
	}
	transport, err := newTransport(pip)
	if err != nil {
		return nil, err
	}
	x := &index{url: u, user: u.User, http: &http.Client{Transport: transport}}
	u.User = nil
	return x, nil
}

func newTransport(pip pipSettings) (*http.Transport, error) {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{MinVersion: tls.VersionTLS12}}
	if proxy := pip["proxy"]; proxy != "" {
		if !strings.Contains(proxy, "://") {
			proxy = "http://" + proxy
		}
		u, err := url.Parse(proxy)
		if err != nil {
			return nil, fault.Inputf("pip's proxy is not a valid URL; check PIP_PROXY and proxy in pip's configuration")
		}
		transport.Proxy = http.ProxyURL(u)
	}
	if path := cmp.Or(pip["cert"], os.Getenv("REQUESTS_CA_BUNDLE"), os.Getenv("CURL_CA_BUNDLE")); path != "" {
		text, err := os.ReadFile(path)
		roots := x509.NewCertPool()
		if err != nil || !roots.AppendCertsFromPEM(text) {
			return nil, fault.Inputf("pip's cert %q is not a readable file of PEM certificates; check PIP_CERT and cert in pip's configuration", path)
		}
		transport.TLSClientConfig.RootCAs = roots
	}
	if path := pip["client-cert"]; path != "" {
		pair, err := tls.LoadX509KeyPair(path, path)
		if err != nil {
			return nil, fault.Inputf("pip's client-cert %q: %w; it must hold a key and a certificate in PEM form", path, err)
		}
		transport.TLSClientConfig.Certificates = []tls.Certificate{pair}
	}
	return transport, nil
}

// shown returns a URL without the parts that may hold a secret.
func shown(u *url.URL) string {
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}

// get hands a successful response to read. The index's credentials go only to its own host.
func (x *index) get(ctx context.Context, u *url.URL, accept string, read func(*http.Response) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(stallTimeout, func() { cancel(fmt.Errorf("no data for %v", stallTimeout)) })
	defer watchdog.Stop()
	failed := func(err error) error {
		if wrapped, ok := errors.AsType[*url.Error](err); ok {
			err = wrapped.Err // its own text has the whole URL
		}
		return fmt.Errorf("downloading %s: %w", shown(u), cmp.Or(context.Cause(ctx), err))
	}

	req, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return failed(err)
	}
	req.Header.Set("Accept", accept)
	req.Header.Set("User-Agent", "burnish")
	if x.user != nil && u.Host == x.url.Host && u.Scheme == x.url.Scheme {
		password, _ := x.user.Password()
		req.SetBasicAuth(x.user.Username(), password)
	}
	response, err := x.http.Do(req)
	if err != nil {
		return failed(fmt.Errorf("%w; check the network, and pip's index-url, proxy and cert", cmp.Or(errors.Unwrap(err), err)))
	}
	defer func() { _ = response.Body.Close() }() // only read from
	if response.StatusCode != http.StatusOK {
		return failed(fmt.Errorf("the server answers %d %s; check pip's index-url and its credentials", response.StatusCode, http.StatusText(response.StatusCode)))
	}
	response.Body = watchedBody{response.Body, watchdog}
	if err := read(response); err != nil {
		return failed(err)
	}
	return nil
}

type watchedBody struct {
	io.ReadCloser
	watchdog *time.Timer
}

func (b watchedBody) Read(p []byte) (int, error) {
	b.watchdog.Reset(stallTimeout)
	return b.ReadCloser.Read(p)
}
