package cluster

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"github.com/BurntSushi/toml"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/home"
	"github.com/burnish-rl/burnish/internal/version"
)

const (
	// CredentialsEnv names the credentials file when no flag does.
	CredentialsEnv = "BURNISH_CLUSTER_CREDENTIALS"
	// CredentialsVersion is the format of that file.
	CredentialsVersion = version.ClusterCredentials

	credentialsName = "credentials.toml"
	defaultName     = "burnish"
	largestSecret   = 1 << 20
)

// credentials is the one file that a machine needs to join a cluster.
type credentials struct {
	Version int    `toml:"version,omitzero"`
	URL     string `toml:"url,omitempty"`

	Token    string `toml:"token,omitempty"`
	User     string `toml:"user,omitempty"`
	Password string `toml:"password,omitempty"`

	// These five are paths, from the file's own folder, or the text itself.
	NKey  string `toml:"nkey,omitempty"`
	Creds string `toml:"creds,omitempty"`
	Cert  string `toml:"cert,omitempty"`
	Key   string `toml:"key,omitempty"`
	CA    string `toml:"ca,omitempty"`

	ServerName string `toml:"server_name,omitempty"`
	TLSFirst   bool   `toml:"tls_first,omitempty"`

	// Name starts the name of every stream and subject.
	Name     string `toml:"name,omitempty"`
	Replicas int    `toml:"replicas,omitzero"`

	path string
}

const (
	validName  = `^[A-Za-z0-9_-]{1,32}$`
	nkeySeed   = `(?m)^SU[A-Z2-7]{56}\s*$`
	credsStart = `^\s*-+BEGIN NATS USER JWT`
)

// matches compiles its pattern at each call, and not at the start of every `burnish cc`.
func matches(pattern, text string) bool { return regexp.MustCompile(pattern).MatchString(text) }

// defaultDir holds a server's files, and the credentials that clients read unless told otherwise.
func defaultDir() (string, error) {
	dir, err := home.Data()
	return filepath.Join(dir, "cluster"), err
}

// findCredentials reads the named file, or the usual one.
func findCredentials(path string, say func(string)) (*credentials, error) {
	if path = cmp.Or(path, os.Getenv(CredentialsEnv)); path == "" {
		dir, err := defaultDir()
		if err != nil {
			return nil, err
		}
		path = filepath.Join(dir, credentialsName)
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			return nil, fault.Inputf("a cluster needs credentials; copy the file that `burnish cluster start` made to %s, or name it with --cluster-credentials", path)
		}
	}
	c, err := readCredentials(path)
	if info, statErr := os.Stat(path); err == nil && statErr == nil && info.Mode().IsRegular() && info.Mode().Perm()&0o004 != 0 && runtime.GOOS != "windows" {
		say(fmt.Sprintf("every user of this machine can read %s; `chmod 600` it", path))
	}
	return c, err
}

// readCredentials reads burnish's own file, or a .creds or .nk file of NATS. No error quotes the file.
func readCredentials(path string) (*credentials, error) {
	text, err := readSecret(path)
	if err != nil {
		return nil, fault.Inputf("%s: the credentials cannot be read: %w", path, err)
	}
	var head struct{ Version int }
	if _, _ = toml.Decode(string(text), &head); head.Version > CredentialsVersion {
		return nil, fault.Inputf("%s has format %d, and this burnish reads up to %d; install a newer burnish", path, head.Version, CredentialsVersion)
	}
	c := &credentials{path: path}
	meta, err := toml.Decode(string(text), c)
	switch {
	case err == nil:
	case matches(credsStart, string(text)):
		c.Creds = string(text)
	case matches(nkeySeed, string(text)):
		c.NKey = string(text)
	default:
		place := ""
		if line := regexp.MustCompile(`^toml: line (\d+)`).FindStringSubmatch(err.Error()); line != nil {
			place = ":" + line[1]
		}
		return nil, fault.Inputf(`%s%s: these are not credentials; give the file that `+"`burnish cluster start`"+` made, a NATS .creds file, or TOML such as token = "..."`, path, place)
	}
	if unknown := meta.Undecoded(); len(unknown) > 0 {
		return nil, fault.Inputf("%s: there is no setting %q; the settings are url, token, user, password, nkey, creds, cert, key, ca, server_name, tls_first, name and replicas", path, unknown[0].String())
	}
	c.Name = cmp.Or(c.Name, defaultName)
	return c, c.check()
}

func readSecret(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, atomicfile.Cause(err)
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, largestSecret))
	if err != nil {
		return nil, atomicfile.Cause(err)
	}
	return bytes.TrimPrefix(text, []byte("\uFEFF")), nil
}

// ways counts the ways to sign in that are given, apart from a certificate.
func (c *credentials) ways() (ways int) {
	for _, given := range []string{c.Token, c.User, c.NKey, c.Creds} {
		if given != "" {
			ways++
		}
	}
	return ways
}

func (c *credentials) check() error {
	problem := ""
	switch ways := c.ways(); {
	case (c.User == "") != (c.Password == ""):
		problem = "give both user and password"
	case (c.Cert == "") != (c.Key == ""):
		problem = "give both cert and key"
	case ways == 0 && c.Cert == "":
		problem = "there are no credentials in it; give a token, a user and password, an nkey, creds, or a cert and key"
	case ways > 1:
		problem = "give only one of token, user, nkey and creds"
	case !matches(validName, c.Name):
		problem = "name must be 1 to 32 letters, digits, hyphens and underscores"
	case c.Replicas < 0 || c.Replicas > 5:
		problem = "replicas must be from 1 to 5"
	default:
		return nil
	}
	return fault.Inputf("%s: %s", c.path, problem)
}

// content returns a setting that is either a file's text or its path.
func (c *credentials) content(setting, value string) ([]byte, error) {
	if strings.Contains(value, "\n") || matches(nkeySeed, value) {
		return []byte(value), nil
	}
	if rest, ok := strings.CutPrefix(value, "~/"); ok {
		dir, _ := os.UserHomeDir()
		value = filepath.Join(dir, rest)
	} else if !filepath.IsAbs(value) {
		value = filepath.Join(filepath.Dir(c.path), value)
	}
	text, err := readSecret(value)
	if err != nil {
		// The value is not shown: it may be a secret that was pasted badly.
		return nil, fault.Inputf("%s: the file that %s names cannot be read: %w", c.path, setting, err)
	}
	return text, nil
}

// proof returns the option by which a client proves who it is, unless its certificate does.
func (c *credentials) proof() (nats.Option, error) {
	switch {
	case c.Token != "":
		return nats.Token(c.Token), nil
	case c.NKey == "" && c.Creds == "":
		return nats.UserInfo(c.User, c.Password), nil
	}
	setting := "nkey"
	if c.Creds != "" {
		setting = "creds"
	}
	text, err := c.content(setting, cmp.Or(c.NKey, c.Creds))
	if err != nil {
		return nil, err
	}
	pair, err := nkeys.ParseDecoratedUserNKey(text)
	if err != nil {
		return nil, fault.Inputf("%s: %s holds no seed of a NATS user; one starts with SU", c.path, setting)
	}
	if c.Creds != "" {
		return nats.UserJWT(func() (string, error) { return nkeys.ParseDecoratedJWT(text) }, pair.Sign), nil
	}
	public, err := pair.PublicKey()
	return nats.Nkey(public, pair.Sign), err
}

func (c *credentials) wantsTLS() bool {
	return c.CA != "" || c.Cert != "" || c.ServerName != "" || c.TLSFirst
}

func (c *credentials) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: c.ServerName}
	if c.CA != "" {
		text, err := c.content("ca", c.CA)
		if err != nil {
			return nil, err
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(text) {
			return nil, fault.Inputf("%s: ca holds no certificate in PEM form", c.path)
		}
	}
	if c.Cert != "" {
		cert, certErr := c.content("cert", c.Cert)
		key, keyErr := c.content("key", c.Key)
		if err := cmp.Or(certErr, keyErr); err != nil {
			return nil, err
		}
		pair, err := tls.X509KeyPair(cert, key)
		if err != nil {
			return nil, fault.Inputf("%s: cert and key are not a pair in PEM form: %w", c.path, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
