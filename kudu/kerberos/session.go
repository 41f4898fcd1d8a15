package kerberos

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/flags"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/spnego"
	"github.com/jcmturner/gokrb5/v8/types"

	"github.com/kudugateway/kudu-gateway/kudu"
)

const (
	acceptorSubkeyFlag = 4 // RFC 4121, 4.2.2
	noLayer            = 1 // RFC 4752, 3.3
	integrityLayer     = 2
	lengthPrefixSize   = 4 // RFC 4422, 3.7
	// minCipherSize is a confounder and the longest checksum. gokrb5 panics on less.
	minCipherSize = 16 + 24
)

type stage int

const (
	awaitingReply stage = iota
	awaitingLayers
	established
)

var errNotEstablished = errors.New("kerberos: the server reported success without proving who it is")

// session is the client's side of SASL GSSAPI (RFC 4752) on one connection.
type session struct {
	stage          stage
	layer          byte
	sent           types.Authenticator // the server proves itself by returning its time
	key            types.EncryptionKey
	flags          byte
	sendSequence   uint64
	expectSequence uint64
}

func startSession(t *ticket, layer byte) ([]byte, kudu.SASLSession, error) {
	holder := &client.Client{Credentials: credentials.NewFromPrincipalName(t.name, t.realm)}
	request, err := spnego.NewKRB5TokenAPREQ(holder, t.sealed, t.key,
		[]int{gssapi.ContextFlagMutual, gssapi.ContextFlagSequence, gssapi.ContextFlagInteg}, []int{flags.APOptionMutualRequired})
	if err != nil {
		return nil, nil, fmt.Errorf("kerberos: %w", err)
	}
	token, err := request.Marshal()
	// gokrb5 keeps the authenticator that it made only in encrypted form.
	if err := errors.Join(err, request.APReq.DecryptAuthenticator(t.key)); err != nil {
		return nil, nil, fmt.Errorf("kerberos: %w", err)
	}
	sent := request.APReq.Authenticator
	return token, &session{layer: layer, sent: sent, key: t.key, sendSequence: uint64(sent.SeqNumber)}, nil
}

func (s *session) Step(challenge []byte) (response []byte, err error) {
	switch s.stage {
	case awaitingReply:
		err = s.checkReply(challenge)
	case awaitingLayers:
		response, err = s.chooseLayer(challenge)
	default:
		err = errors.New("the server sent a challenge too many")
	}
	if err != nil {
		return nil, fmt.Errorf("kerberos: %w", err)
	}
	s.stage++
	return response, nil
}

func (s *session) checkReply(challenge []byte) error {
	var token spnego.KRB5Token
	if err := token.Unmarshal(challenge); err != nil {
		return err
	}
	if token.IsKRBError() {
		return fmt.Errorf("the server refused the ticket: %w", token.KRBError)
	}
	if !token.IsAPRep() || len(token.APRep.EncPart.Cipher) < minCipherSize {
		return errors.New("the server's answer is no Kerberos reply")
	}
	var reply messages.EncAPRepPart
	plain, err := crypto.DecryptEncPart(token.APRep.EncPart, s.key, keyusage.AP_REP_ENCPART)
	if err != nil || reply.Unmarshal(plain) != nil || !reply.CTime.Equal(s.sent.CTime) || reply.Cusec != s.sent.Cusec {
		return errors.New("the server could not prove that it is the service named in the ticket")
	}
	if len(reply.Subkey.KeyValue) > 0 {
		s.key, s.flags = reply.Subkey, acceptorSubkeyFlag
	}
	s.expectSequence = uint64(uint32(reply.SequenceNumber))
	return nil
}

// chooseLayer answers the server's offer. Kudu's layer protects the channel binding and the nonce, and TLS does the rest.
func (s *session) chooseLayer(challenge []byte) ([]byte, error) {
	offer, err := s.verify(challenge)
	if err != nil {
		return nil, err
	}
	switch offered := len(offer) == 4 && offer[0]&s.layer != 0; {
	case !offered && s.layer == noLayer:
		return nil, errors.New("the server insists on a security layer")
	case !offered:
		return nil, errors.New("the server does not offer integrity protection")
	case s.layer == noLayer:
		return s.sign([]byte{noLayer, 0, 0, 0})
	}
	return s.sign([]byte{integrityLayer, 0, 0xff, 0xff}) // the layer, then the largest message we take
}

func (s *session) Wrap(message []byte) ([]byte, error) {
	if s.stage != established {
		return nil, errNotEstablished
	}
	token, err := s.sign(message)
	if err != nil {
		return nil, fmt.Errorf("kerberos: %w", err)
	}
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(token))), token...), nil
}

func (s *session) Unwrap(token []byte) ([]byte, error) {
	if s.stage != established {
		return nil, errNotEstablished
	}
	if len(token) < lengthPrefixSize || int(binary.BigEndian.Uint32(token)) != len(token)-lengthPrefixSize {
		return nil, errors.New("kerberos: a protected message has the wrong length")
	}
	message, err := s.verify(token[lengthPrefixSize:])
	if err != nil {
		return nil, fmt.Errorf("kerberos: %w", err)
	}
	return message, nil
}

func (s *session) sign(message []byte) ([]byte, error) {
	token := gssapi.WrapToken{Flags: s.flags, SndSeqNum: s.sendSequence, Payload: append([]byte{}, message...)}
	if err := token.SetCheckSum(s.key, keyusage.GSSAPI_INITIATOR_SEAL); err != nil {
		return nil, err
	}
	token.EC = uint16(len(token.CheckSum))
	s.sendSequence++
	return token.Marshal()
}

func (s *session) verify(data []byte) ([]byte, error) {
	var token gssapi.WrapToken
	if err := token.Unmarshal(data, true); err != nil {
		return nil, err
	}
	// The error is left out: it shows the right checksum.
	if intact, _ := token.Verify(s.key, keyusage.GSSAPI_ACCEPTOR_SEAL); !intact || token.SndSeqNum != s.expectSequence {
		return nil, errors.New("a protected message was altered or repeated")
	}
	s.expectSequence++
	return token.Payload, nil
}
