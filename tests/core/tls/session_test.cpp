#include "core/tls/session.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "core/os/system.hpp"

namespace gangway {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

struct Meeting {
  Session caller;
  Session answerer;
  std::string callerSays;
  std::string answererSays;
  // All that crossed the network.
  std::string overheard;

  Meeting(Session calling, Session answering) : caller(std::move(calling)), answerer(std::move(answering)) {
    talk();
  }

  void talk() {
    const auto pass = [this](Session& from, Session& to, std::string& complaint) {
      const std::string bytes = from.takeOutput();
      overheard += bytes;
      try {
        if (complaint.empty() && !bytes.empty()) to.receive(bytes);
      } catch (const Error& failure) {
        complaint = failure.what();
      }
    };
    for (int round = 0; round < 4; ++round) {
      pass(caller, answerer, answererSays);
      pass(answerer, caller, callerSays);
    }
  }

  bool neitherOpened() const { return !caller.isOpen() && !answerer.isOpen(); }
};

class Sessions : public testing::Test {
 protected:
  Meeting call(const Credentials& from, Expected expected = {}) const {
    return {Session::calling(from, std::move(expected)), Session::answering(manager, pool)};
  }

  const Authority pool = Authority::create();
  const Credentials manager = Credentials::issuedBy(pool, {"head", Role::negotiator});
  const Credentials node = Credentials::issuedBy(pool, {"n1", Role::node, 0xabc});
  const TokenTerms terms{Role::submit, currentTime(), currentTime() + 1h};
};

TEST_F(Sessions, TellEachEndWhoTheOtherIsAndHideWhatTheySay) {
  Meeting meeting = call(node);
  ASSERT_TRUE(meeting.caller.isOpen() && meeting.answerer.isOpen())
      << meeting.callerSays << meeting.answererSays;
  EXPECT_EQ(meeting.caller.peer().name, "head");
  EXPECT_EQ(meeting.answerer.peer().text(), "n1/abc");
  EXPECT_EQ(meeting.answerer.peer().role, Role::node);
  EXPECT_FALSE(meeting.answerer.token());
  meeting.caller.send("a job's environment");
  meeting.talk();
  EXPECT_EQ(meeting.answerer.received(), "a job's environment");
  EXPECT_THAT(meeting.overheard, testing::Not(HasSubstr("environment")));
}

TEST_F(Sessions, RefuseAHostOfAnotherPool) {
  const Authority other = Authority::create();
  EXPECT_THAT(call(Credentials::issuedBy(other, {"n1"})).callerSays, HasSubstr("another pool"));
  // One that trusts this pool, and so gets as far as showing its own certificate.
  const Key key = Key::generate();
  const Meeting meeting = call({key, other.issue({"n1"}, key), pool.certificate()});
  EXPECT_TRUE(meeting.neitherOpened());
  EXPECT_THAT(meeting.answererSays, HasSubstr("another pool"));
}

TEST_F(Sessions, LetNoNodePoseAsTheNegotiatorOrAsAnotherNode) {
  for (const Expected& expected : {Expected{Role::negotiator}, Expected{Role::node, "n2"}}) {
    const Meeting meeting(Session::calling(manager, expected), Session::answering(node));
    EXPECT_TRUE(meeting.neitherOpened());
    EXPECT_THAT(meeting.callerSays, HasSubstr("the peer is n1 in the role \"node\""));
  }
}

TEST_F(Sessions, RefuseAnExpiredCertificateAndOneThatIsNotADaemons) {
  const Key key = Key::generate();
  const Meeting late = call({key, pool.issue({"n1"}, key, -1h, currentTime()), pool.certificate()});
  EXPECT_TRUE(late.neitherOpened());
  EXPECT_THAT(late.callerSays, HasSubstr("has expired"));
  EXPECT_THROW(Credentials(key, pool.issueForService("etcd", {"127.0.0.1"}, key), pool.certificate()), Error);
}

TEST_F(Sessions, CutOffARevokedHostButNotALaterOneOfItsName) {
  Meeting open = call(node);
  manager.setRevoked({"n1/abc"});
  open.caller.send("late");
  open.talk();
  EXPECT_EQ(open.answerer.received(), "");
  EXPECT_THROW(open.answerer.send("more"), Rejection);
  const Meeting again = call(node);
  EXPECT_TRUE(again.neitherOpened());
  EXPECT_THAT(again.callerSays, HasSubstr("has been revoked"));
  EXPECT_TRUE(call(Credentials::issuedBy(pool, {"n1", Role::node, 0xdef})).answerer.isOpen());
}

TEST_F(Sessions, UseARenewedCertificateButNoOtherHosts) {
  const Key key = Key::generate();
  EXPECT_THROW(node.fileWith(key, pool.issue({"n2", Role::node, 0xabc}, key), pool.certificate()), Error);
  const Certificate renewed = pool.issue(node.identity(), key, 2h, currentTime());
  EXPECT_THROW(node.fileWith(key, renewed, pool.successor().certificate()), Error);
  node.renew(key, renewed, pool.certificate());
  EXPECT_EQ(call(node).answerer.peerCertificate()->expires(), renewed.expires());
  EXPECT_EQ(renewed.expires() - renewed.issued(), 2h);
}

TEST_F(Sessions, ExpireACertificateOnlyByATimeThatIsKnownToHaveCome) {
  const Key key = Key::generate();
  const Credentials late(key, pool.issue({"n1"}, key, -1h, currentTime()), pool.certificate());
  manager.setEarliestTime(currentTime() - 2h);
  EXPECT_TRUE(call(late).answerer.isOpen());
  manager.setEarliestTime(currentTime() - 30min);
  EXPECT_TRUE(call(late).neitherOpened());
}

TEST_F(Sessions, LetAHostOfAnyFormerAuthorityRecogniseTheNegotiator) {
  Authority latest = pool;
  for (std::size_t times = 1; times <= maxFormerAuthorities + 1; ++times) {
    latest = Authority::fromPem(latest.successor().pem());
    manager.reissue(latest);
    const Meeting meeting = call(node);
    const bool remembered = times <= maxFormerAuthorities;
    EXPECT_EQ(meeting.caller.isOpen(), remembered) << times << meeting.callerSays << meeting.answererSays;
    EXPECT_EQ(latest.continues(pool.fingerprint()), remembered);
    EXPECT_TRUE(call(Credentials::issuedBy(latest, {"n2"})).caller.isOpen());
  }
  EXPECT_TRUE(latest.isOfSamePool(pool));
  EXPECT_FALSE(pool.continues(latest.fingerprint()));
}

TEST_F(Sessions, BelieveNothingOfAFormerAuthorityOnceAHostHasTheNew) {
  const Authority next = pool.successor();
  Meeting open = call(node);
  node.renew(node.key(), next.issue(node.identity(), node.key()), next.certificate());
  EXPECT_THROW(open.caller.send("more"), Error);
  EXPECT_TRUE(call(node).neitherOpened());
  // Nor does the old key help by naming a successor of its own.
  manager.reissue(pool.successor());
  EXPECT_TRUE(call(node).neitherOpened());
  EXPECT_TRUE(Meeting(Session::joining(pool.sign(terms)), Session::answering(manager, next)).neitherOpened());
}

TEST_F(Sessions, WorkOneVersionApartOrSayWhomToUpgrade) {
  const Meeting together(Session::calling(node, {}, {1, 1}), Session::answering(manager, {}, {1, 2}));
  EXPECT_EQ(together.caller.protocol(), 1);
  EXPECT_EQ(together.answerer.protocol(), 1);
  const Meeting apart(Session::calling(node, {}, {1, 1}), Session::answering(manager, {}, {2, 2}));
  EXPECT_TRUE(apart.neitherOpened());
  EXPECT_EQ(apart.callerSays,
            "the peer speaks protocol version 2 and this daemon version 1; upgrade Gangway on this host");
  EXPECT_THAT(apart.answererSays, HasSubstr("upgrade Gangway on the peer"));
}

TEST_F(Sessions, AdmitATokenWithoutSendingItsSecret) {
  const Token token = pool.sign(terms);
  const Meeting meeting(Session::joining(token), Session::answering(manager, pool));
  ASSERT_TRUE(meeting.caller.isOpen() && meeting.answerer.isOpen())
      << meeting.callerSays << meeting.answererSays;
  EXPECT_EQ(meeting.answerer.token()->text(), terms.text());
  EXPECT_EQ(meeting.answerer.peer().name, "");
  EXPECT_EQ(meeting.overheard.find(token.secret), std::string::npos);
}

TEST_F(Sessions, RefuseATokenWhoseTermsWereChangedOrThatIsAnotherPools) {
  Token promoted = pool.sign(terms);
  promoted.terms.role = Role::negotiator;
  Token prolonged = pool.sign(terms);
  prolonged.terms.expires += 1h;
  Token named = pool.sign(terms);
  named.terms.names = "n1";
  for (const Token& token : {promoted, prolonged, named, Authority::create().sign(terms)}) {
    const Meeting meeting(Session::joining(token), Session::answering(manager, pool));
    EXPECT_TRUE(meeting.neitherOpened());
    EXPECT_THAT(meeting.callerSays, HasSubstr("the token is wrong"));
  }
}

TEST_F(Sessions, LetAJoinerTrustNobodyWhoDoesNotKnowItsToken) {
  const Meeting meeting(Session::joining(pool.sign(terms)), Session::answering(node));
  EXPECT_TRUE(meeting.neitherOpened());
  EXPECT_THAT(meeting.callerSays, HasSubstr("not a pool's manager"));
}

TEST_F(Sessions, DeliverNothingOfARecordThatWasChangedOnItsWay) {
  std::mt19937 random(1);
  for (int round = 0; round < 20; ++round) {
    Meeting meeting = call(node);
    meeting.caller.send("remove 12");
    std::string bytes = meeting.caller.takeOutput();
    constexpr std::size_t header = 5;
    bytes[header + random() % (bytes.size() - header)] ^= 1;
    EXPECT_THROW(meeting.answerer.receive(bytes), Error);
    EXPECT_EQ(meeting.answerer.received(), "");
  }
}

TEST_F(Sessions, ReadATokenHoweverItWasPastedButNotAPartOfOne) {
  const std::string text = pool.sign({terms.role, terms.issued, terms.expires, "n[1-4].lab"}).text();
  EXPECT_EQ(Token::parse(text).terms.names, "n[1-4].lab");
  EXPECT_EQ(Token::parse("\xef\xbb\xbf  " + text.substr(0, 60) + "\r\n" + text.substr(60) + "\r\n").text(),
            text);
  for (std::size_t length = 0; length < text.size(); ++length)
    EXPECT_THROW(Token::parse(text.substr(0, length)), Error) << length;
}

}  // namespace
}  // namespace gangway
