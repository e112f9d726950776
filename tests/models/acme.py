"""The least that a new provider needs."""

from execstate.models import Completion
from execstate.models.providers.base import HostedModel


class Acme(HostedModel):
    key_variables = ("ACME_API_KEY",)
    price_list = "acme"

    def body(self, request):
        text = "".join(part for part in request.parts if isinstance(part, str))
        return {"model": self.options.model_name, "messages": [{"role": "user", "content": text}]}

    async def send(self, body):
        response = await self.http.post(f"{self.options.base_url}/chat/completions", json=body)
        return response.raise_for_status().json()

    def read(self, body):
        [choice], usage = body["choices"], body["usage"]
        tokens = usage["prompt_tokens"], usage["completion_tokens"]
        return Completion(
            choice["message"]["content"], body["model"], *tokens, stop=choice["finish_reason"]
        )
