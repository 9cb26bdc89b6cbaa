package transport

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"math/big"
)

var errForeignKey = errors.New("it has another key: either it belongs to another job, or a key is wrong")

// keys are what is derived from a job's secret.
type keys struct {
	gossip []byte      // memberlist's AES key
	tls    *tls.Config // for both ends
}

func deriveKeys(secret []byte) (keys, error) {
	gossip, err := hkdf.Key(sha256.New, secret, nil, "celer gossip", 32)
	if err != nil {
		return keys{}, err
	}
	seed, err := hkdf.Key(sha256.New, secret, nil, "celer tls", ed25519.SeedSize)
	if err != nil {
		return keys{}, err
	}
	private := ed25519.NewKeyFromSeed(seed)
	public := ed25519.PublicKey(private[ed25519.SeedSize:])
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		return keys{}, err
	}
	return keys{gossip, &tls.Config{
		MinVersion:   tls.VersionTLS13,
		Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}},
		// Every node holds the same key pair. TLS proves that the peer has the private half of the key
		// it shows, and VerifyConnection pins that key: names, dates and authorities play no part.
		ClientAuth:         tls.RequireAnyClientCert,
		InsecureSkipVerify: true, // pinned below
		VerifyConnection: func(s tls.ConnectionState) error {
			if len(s.PeerCertificates) == 0 || !public.Equal(s.PeerCertificates[0].PublicKey) {
				return errForeignKey
			}
			return nil
		},
		SessionTicketsDisabled:      true,
		DynamicRecordSizingDisabled: true,
	}}, nil
}
