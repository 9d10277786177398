package session

import (
	"crypto/tls"
	"crypto/x509"

	"github.com/zkdocent/docent/internal/wire"
)

const (
	// longestDigest is a SHA-512 in base64. Servers choose the hash, and do not say.
	longestDigest = 88

	// usualSubjectSize stands for a certificate that the client cannot see, such as
	// that of a proxy which makes the TLS connection for it.
	usualSubjectSize = 200
)

// identitiesSize bounds what the server stores for one ACL entry of the scheme "auth": an entry for
// each digest user, one for the subject of the client's certificate, and one for its SASL identity, if any.
func (d *dialer) identitiesSize(saslIdentity string) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	size := wire.ACLEntrySize("x509", max(d.subjectSize, usualSubjectSize))
	for _, c := range d.config.Credentials {
		size += wire.ACLEntrySize("digest", len(c.User)+len(":")+longestDigest)
	}
	if saslIdentity != "" {
		size += wire.ACLEntrySize("sasl", len(saslIdentity))
	}
	return size
}

// noteCertificates makes a handshake with config update d.subjectSize.
func (d *dialer) noteCertificates(config *tls.Config) {
	for i := range config.Certificates {
		d.noteCertificate(&config.Certificates[i])
	}
	if get := config.GetClientCertificate; get != nil {
		config.GetClientCertificate = func(request *tls.CertificateRequestInfo) (*tls.Certificate, error) {
			certificate, err := get(request)
			d.noteCertificate(certificate)
			return certificate, err
		}
	}
}

func (d *dialer) noteCertificate(certificate *tls.Certificate) {
	if certificate == nil || len(certificate.Certificate) == 0 {
		return
	}
	encoded := certificate.Certificate[0] // The whole certificate is a bound on the size of its subject.
	if leaf, err := x509.ParseCertificate(encoded); err == nil {
		encoded = leaf.RawSubject
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	// The server writes the subject as text, with unusual attributes in hex.
	d.subjectSize = max(d.subjectSize, 2*len(encoded))
}
