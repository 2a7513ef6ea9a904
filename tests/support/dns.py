"""A DNS server on loopback. No test asks the machine's resolver."""

import socketserver
import threading

import dns.message
import dns.rcode
import dns.rrset


class Dns:
    """`texts[name]` lists a name's TXT records, each as in a zone file; None is a failure."""

    def __init__(self):
        self.texts = {}
        answer = self._answer

        class Handler(socketserver.BaseRequestHandler):
            def handle(self):
                self.request[1].sendto(answer(self.request[0]), self.client_address)

        self._server = socketserver.UDPServer(("127.0.0.1", 0), Handler)
        self.address = f"127.0.0.1:{self._server.server_address[1]}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def _answer(self, wire):
        response = dns.message.make_response(dns.message.from_wire(wire))
        name = response.question[0].name
        texts = self.texts.get(name.to_text(omit_final_dot=True), [])
        if texts:
            response.answer.append(dns.rrset.from_text_list(name, 0, "IN", "TXT", texts))
        else:
            response.set_rcode(dns.rcode.SERVFAIL if texts is None else dns.rcode.NXDOMAIN)
        return response.to_wire()

    def close(self):
        self._server.shutdown()
        self._server.server_close()
