// Asks for a token, and keeps it only if it can see the cluster.

import { call } from "./api.js";
import { h, redraw } from "./dom.js";
import { session, signIn } from "./session.js";
import { body, card, field, form, notice, prose, submit } from "./widgets.js";

export function signInPage() {
  let failure = session.locked.reason;

  async function tryToken(fields) {
    const token = fields.token.value.trim();
    try {
      await call("GET", "v1/cluster", { token });
      signIn(token);
    } catch (error) {
      failure = error.status === 401 ? "The node does not know this token." : error.message;
      redraw();
    }
  }

  const draw = () => h("div", { key: "sign-in", class: "sign-in" }, card("Sign in", [], body(form({ onsubmit: tryToken },
    h("p", { class: "muted" }, prose("This node needs a token from its `--tokens-file`. The monitor role sees totals, read also sees records, and admin can use the buttons.")),
    field("Token", h("input", { name: "token", type: "password", required: true, "data-first": "", autocomplete: "current-password" })),
    failure && notice("error", "Not signed in", failure),
    submit("Sign in"),
    h("small", {}, "The token is forgotten when this tab closes.")))));
  return { title: "Sign in", feeds: [], draw };
}
