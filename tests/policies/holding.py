"""An openpi server for any robot, whose chunks hold the present pose."""

from tests.policies.servers import OpenPi


class Holding(OpenPi):
    def answer(self, request):
        return {"actions": self.model(request, request["state"])}
