package kerberos

import (
	"bytes"
	"encoding/binary"
	"testing"
	"time"

	"github.com/jcmturner/gofork/encoding/asn1"
	"github.com/jcmturner/gokrb5/v8/asn1tools"
	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/asnAppTag"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/iana/msgtype"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
)

// Real Kudu judges the good path. These tests play a server that gets it wrong.

func keyOf(b byte) types.EncryptionKey {
	return types.EncryptionKey{KeyType: etypeID.AES256_CTS_HMAC_SHA1_96, KeyValue: bytes.Repeat([]byte{b}, 32)}
}

var sessionKey, subkey, otherKey = keyOf(1), keyOf(2), keyOf(3)

func newSession() *session {
	return &session{key: sessionKey, layer: integrityLayer, sent: types.Authenticator{CTime: time.Unix(1e9, 0).UTC(), Cusec: 7}}
}

func reply(t *testing.T, key types.EncryptionKey, microseconds int) []byte {
	plain, err := asn1.Marshal(messages.EncAPRepPart{CTime: newSession().sent.CTime, Cusec: microseconds, Subkey: subkey, SequenceNumber: 100})
	must(t, err)
	sealed, err := crypto.GetEncryptedData(asn1tools.AddASNAppTag(plain, asnAppTag.EncAPRepPart), key, keyusage.AP_REP_ENCPART, 0)
	must(t, err)
	return replyToken(t, sealed)
}

func replyToken(t *testing.T, sealed types.EncryptedData) []byte {
	body, err := asn1.Marshal(messages.APRep{PVNO: 5, MsgType: msgtype.KRB_AP_REP, EncPart: sealed})
	must(t, err)
	header, err := asn1.Marshal(gssapi.OIDKRB5.OID())
	must(t, err)
	return asn1tools.AddASNAppTag(append(append(header, 2, 0), asn1tools.AddASNAppTag(body, asnAppTag.APREP)...), 0)
}

func signed(t *testing.T, key types.EncryptionKey, sequence uint64, payload ...byte) []byte {
	token := gssapi.WrapToken{Flags: 1 | acceptorSubkeyFlag, EC: 12, SndSeqNum: sequence, Payload: payload}
	must(t, token.SetCheckSum(key, keyusage.GSSAPI_ACCEPTOR_SEAL))
	data, err := token.Marshal()
	must(t, err)
	return data
}

func step(s *session, challenges ...[]byte) (err error) {
	for _, challenge := range challenges {
		if _, err = s.Step(challenge); err != nil {
			break
		}
	}
	return err
}

func TestAServerMustProveWhoItIs(t *testing.T) {
	good := reply(t, sessionKey, 7)
	wantError(t, step(newSession(), reply(t, otherKey, 7)), "could not prove")
	wantError(t, step(newSession(), reply(t, sessionKey, 8)), "could not prove")
	wantError(t, step(newSession(), replyToken(t, types.EncryptedData{Cipher: []byte{1}})), "no Kerberos reply")
	wantError(t, step(newSession(), good, signed(t, otherKey, 100, 7, 0, 0, 0)), "altered")
	wantError(t, step(newSession(), good, signed(t, subkey, 100, 1, 0, 0, 0)), "does not offer integrity")
	for size := range len(good) {
		wantError(t, step(newSession(), good[:size]), "kerberos")
	}
	_, err := newSession().Wrap([]byte("nonce"))
	wantError(t, err, "without proving")
}

func TestAProtectedMessageIsAcceptedOnceAndUnaltered(t *testing.T) {
	s := newSession()
	must(t, step(s, reply(t, sessionKey, 7), signed(t, subkey, 100, 7, 0, 0, 0)))
	token := signed(t, subkey, 101, 'x')
	token = append(binary.BigEndian.AppendUint32(nil, uint32(len(token))), token...)

	altered := bytes.Clone(token)
	altered[lengthPrefixSize+gssapi.HdrLen] = 'y'
	_, err := s.Unwrap(altered)
	wantError(t, err, "altered")
	_, err = s.Unwrap(nil)
	wantError(t, err, "wrong length")
	if message, err := s.Unwrap(token); err != nil || string(message) != "x" {
		t.Errorf("got %q, %v", message, err)
	}
	_, err = s.Unwrap(token)
	wantError(t, err, "repeated")
}
