package cluster

import (
	"crypto/x509"
	"testing"
)

func TestStoredCredentialsAreStillRead(t *testing.T) {
	c, err := readCredentials("../../testdata/formats/0.1.0/cluster_credentials-v1/credentials.toml")
	if err != nil {
		t.Fatal(err)
	}
	if c.URL != "tls://127.0.0.1:4222" || c.Token != "this-sample-opens-nothing" || c.ServerName != "burnish-cluster" || c.Name != "burnish" ||
		!x509.NewCertPool().AppendCertsFromPEM([]byte(c.CA)) {
		t.Errorf("got %+v", c)
	}
}
