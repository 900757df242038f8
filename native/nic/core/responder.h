// The receiving half of a queue pair. It trusts nothing in a request.
#pragma once

#include <memory>
#include <unordered_map>

#include "nic/core/queues.h"
#include "nic/core/work.h"

namespace wqekit::nic {

class Responder {
 public:
  explicit Responder(QueuePair& qp) : qp_(qp) {}

  // Runs one request. `data` is set for a read, and is valid until the next call.
  void Accept(const Request& request, Payload payload, Response& response, Payload& data);
  void AcceptFrame(Span frame);
  // Completes the posted receives of a queue pair in the error state, and says whether there were any.
  bool Flush();
  void Reset();

 private:
  // A receive WQE that has been taken from its ring.
  struct Receive : ReceiveWork {
    // A number, since an XRC SRQ can be destroyed between two fragments. Zero is the queue pair's own ring.
    uint32_t srq_number = 0;
  };

  // What is remembered about one requester.
  struct Stream {
    uint64_t expected_sequence = 0;
    // Kept between the fragments of a send, and for the next message when this one is abandoned.
    std::unique_ptr<Receive> held;
  };

  // The request being run, and the queues and domain that it leads to.
  struct Delivery {
    const Request& request;
    Payload payload;
    Stream& stream;
    SharedReceiveQueue* srq;
    const ProtectionDomain* pd;
  };

  bool IsForUs(const Request& request) const;
  Stream& StreamOf(const Request& request);
  Verdict Run(const Request& request, Payload payload, Response& response, Payload& data);
  Verdict RunSend(const Delivery& delivery);
  Verdict RunWrite(const Delivery& delivery);
  Verdict RunAtomic(const Delivery& delivery, Response& response);
  Verdict ResolveRemote(const Delivery& delivery, uint32_t right);
  Verdict Scatter(const Delivery& delivery, const Receive& receive, ReceiveCompletion& completion, uint8_t* buffer);
  CopyResult Place(Payload source) const;
  bool Invalidate(const Delivery& delivery);

  Receive* TakeReceive(const Delivery& delivery, Receive& fresh);
  void Hold(Stream& stream, const Receive& receive);
  void Finish(const Delivery& delivery, const Receive& receive, ReceiveCompletion& completion);
  void Complete(const Receive& receive, ReceiveCompletion& completion);
  Verdict Reject(Verdict verdict);
  bool survives_errors() const;

  QueuePair& qp_;
  Stream connection_;
  // For services that take requests from anybody.
  std::unordered_map<uint64_t, Stream> streams_;
  bool established_ = false;
};

}  // namespace wqekit::nic
