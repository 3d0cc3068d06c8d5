"use strict";

// The filters live in the address, so that Back works and a view can be linked to.
const PAGE = 40;
const VERDICTS = ["denied", "broken", "unknown", "granted", "local"];
const CLUSTER = "(cluster)";

const byId = (id) => document.getElementById(id);
const graph = JSON.parse(byId("graph").textContent);
const home = (ref) => ref.namespace || CLUSTER;
const path = (ref) => (ref.namespace ? `${ref.namespace}/${ref.name}` : ref.name);
const keyOf = (ref) => `${ref.kind} ${path(ref)}`;
const isProblem = (link) => Boolean(link.reason);

// Problems come first whatever else their referrer links to, so that the first page holds them all.
const links = (graph.referrers ?? []).flatMap((from) => from.links.map((link) => ({
  ...link, from, names: from.names,
  text: [from.kind, keyOf(link.to), link.to.pluginType, link.to.state, link.grant && keyOf(link.grant), link.verdict, link.reason].join(" ").toLowerCase(),
}))).sort((a, b) => isProblem(b) - isProblem(a));
const unlinked = (graph.unlinked ?? []).map((node) => ({
  ...node, text: [keyOf(node), node.pluginType, node.state, node.global && "global"].filter(Boolean).join(" ").toLowerCase(),
}));

let room = PAGE;
let arrows = [];

// Strings among the children become text, never markup.
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children.filter(Boolean));
  return element;
}

function fill(id, children) {
  const fragment = document.createDocumentFragment();
  children.forEach((child) => fragment.append(child));
  byId(id).replaceChildren(fragment);
}

function filters() {
  return { namespace: "", search: "", show: "", ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) };
}

function address(change) {
  return `#${new URLSearchParams(Object.entries({ ...filters(), ...change }).filter(([, value]) => value))}`;
}

function namespaceLink(namespace, ...children) {
  return Object.assign(make("a", "", ...children), { href: address({ namespace }) });
}

function sections(items, namespaceOf, card) {
  return [...Map.groupBy(items, namespaceOf)].map(([namespace, members]) =>
    make("section", "", make("h3", "", namespaceLink(namespace, namespace)), ...members.map(card)));
}

function nodeCard(node) {
  return make("div", "card", make("small", "", `${node.kind} `), make("b", "", node.name),
    make("small", "", node.pluginType && ` ${node.pluginType}`, node.global && ", global"), node.state && make("small", "broken", ` ✕ ${node.state}`));
}

function referrerCard(kindName, all, rows) {
  const names = (list) => make("b", "", list.join(", "));
  const kind = make("small", "", `${kindName} `);
  const heading = all.length <= 3 ? make("div", "", kind, names(all))
    : make("details", "", make("summary", "", kind, names(all.slice(0, 3)), ` and ${all.length - 3} more`), names(all.slice(3)));
  return make("div", "card", heading, ...rows);
}

function linkRow(link) {
  const verdict = link.verdict === "denied" ? "✕ denied" : link.reason ?? (link.grant && `${link.grant.kind} ${link.grant.name}`);
  const target = make("span", "", `→ ${path(link.to)}`, link.to.state === "disabled" && make("span", "broken", " (disabled)"));
  return make("div", "link", target, make("span", link.verdict, verdict), link.message && make("small", "", link.message));
}

const weigh = (list) => list.reduce((sum, link) => sum + link.names.length, 0);

function renderNamespaces(matching, idle, current) {
  const rows = new Map(idle.map((node) => [home(node), []]));
  for (const link of matching) {
    for (const namespace of new Set([home(link.from), home(link.to)])) {
      (rows.get(namespace) ?? rows.set(namespace, []).get(namespace)).push(link);
    }
  }
  const entries = [...rows].map(([name, list]) => ({ name, total: weigh(list), problems: weigh(list.filter(isProblem)) }));
  const collator = new Intl.Collator("en", { numeric: true });
  entries.sort((a, b) => (b.problems > 0) - (a.problems > 0) || collator.compare(a.name, b.name));
  fill("namespaces", [{ name: "", total: weigh(matching) }, ...entries].map(({ name, total, problems }) => {
    const row = namespaceLink(name, make("span", "", name || "All namespaces"),
      problems && make("small", "denied", `✕ ${problems}`), make("small", "", String(total)));
    if (name === current) row.setAttribute("aria-current", "true");
    return row;
  }));
}

function renderPicture(shown) {
  const nodes = new Map(shown.map((link) => [keyOf(link.to), link.to]));
  const cards = new Map([...nodes].map(([key, node]) => [key, nodeCard(node)]));
  arrows = shown.map((link) => ({ link, row: linkRow(link), card: cards.get(keyOf(link.to)) }));
  // Problems get sections of their own, so that no healthy row of their namespace stands above one.
  fill("referrers", [...Map.groupBy(arrows, (arrow) => isProblem(arrow.link)).values()].flatMap((part) =>
    sections(Map.groupBy(part, ({ link }) => `${home(link.from)} ${link.from.kind} ${link.names}`).values(), ([first]) => home(first.link.from),
      (own) => referrerCard(own[0].link.from.kind, own[0].link.names, own.map((arrow) => arrow.row)))));
  fill("targets", sections(nodes, ([, node]) => home(node), ([key]) => cards.get(key)));
  drawArrows();
}

function drawArrows() {
  const origin = byId("picture").getBoundingClientRect();
  const middle = (box) => box.top + box.height / 2 - origin.top;
  fill("arrows", arrows.map((arrow) => {
    const from = arrow.row.getBoundingClientRect(), to = arrow.card.getBoundingClientRect();
    const x1 = from.right + 8 - origin.left, x2 = to.left - origin.left, bend = (x1 + x2) / 2;
    arrow.curve = document.createElementNS(byId("arrows").namespaceURI, "path");
    arrow.curve.setAttribute("class", arrow.link.verdict);
    arrow.curve.setAttribute("d", `M${x1},${middle(from)} C${bend},${middle(from)} ${bend},${middle(to)} ${x2},${middle(to)}`);
    return arrow.curve;
  }));
}

function light(element) {
  document.querySelectorAll(".lit").forEach((lit) => lit.classList.remove("lit"));
  for (const { row, card, curve } of arrows.filter((arrow) => arrow.row.contains(element) || arrow.card.contains(element))) {
    [row, card, curve].forEach((part) => part.classList.add("lit"));
  }
}

function render() {
  const { namespace, search, show } = filters();
  const words = search.toLowerCase().split(/\s+/);
  const found = (item) => words.every((word) => item.text.includes(word));
  // A search for one object keeps only that object of its group.
  const narrowed = (link) => ({ ...link, names: link.names.filter((name) => found({ text: `${link.text} ${path({ ...link.from, name })}`.toLowerCase() })) });
  const wanted = (link) => (show === "problems" ? isProblem(link) : !show || link.from.namespace !== link.to.namespace);
  const inFocus = (ref) => !namespace || home(ref) === namespace;

  const matching = links.filter(wanted).map(narrowed).filter((link) => link.names.length > 0);
  const idle = show ? [] : unlinked.filter(found);
  renderNamespaces(matching, idle, namespace);
  const focused = matching.filter((link) => inFocus(link.from) || inFocus(link.to)), focusedIdle = idle.filter((node) => !node.global && inFocus(node));
  const globals = idle.filter((node) => node.global);

  byId("title").textContent = namespace ? `From and to ${namespace}` : "All namespaces";
  const byVerdict = Map.groupBy(focused, (link) => link.verdict);
  fill("summary", focused.length === 0 ? ["No references match."]
    : VERDICTS.filter((verdict) => byVerdict.has(verdict)).map((verdict) => make("span", verdict, `${weigh(byVerdict.get(verdict))} ${verdict}`)));
  renderPicture(focused.slice(0, room));
  fill("globals", globals.length === 0 ? [] : [make("h3", "", "Global: these run for every request"), ...globals.map(nodeCard)]);
  fill("unlinked", focusedIdle.length === 0 ? [] : [make("h3", "", "Named by no reference"), ...sections(focusedIdle.slice(0, room), home, nodeCard)]);
  const hidden = Math.max(focused.length - room, 0) + Math.max(focusedIdle.length - room, 0);
  Object.assign(byId("more"), { hidden: hidden === 0, textContent: `Show more (${hidden} left), or pick a namespace` });
  if (hidden > 0) byId("summary").append(make("small", "", "Only the first rows are drawn, problems first."));
}

function followAddress() {
  ({ search: byId("search").value, show: byId("show").value } = filters());
  const [fromList, fromPicture] = ["namespaces", "main"].map((id) => byId(id).contains(document.activeElement));
  room = PAGE;
  render();
  scrollTo(0, 0);
  // The link that had the keyboard's focus has been drawn anew.
  if (fromList) document.querySelector("nav [aria-current]")?.focus();
  if (fromPicture) byId("title").focus();
}

for (const id of ["search", "show"]) {
  byId(id).addEventListener("input", () => {
    history.replaceState(null, "", address({ [id]: byId(id).value }));
    room = PAGE;
    render();
  });
}
byId("more").addEventListener("click", () => {
  const drawn = room;
  room *= 2;
  render();
  const firstNew = arrows[drawn]?.row ?? byId("unlinked").querySelectorAll(".card")[drawn];
  Object.assign(firstNew, { tabIndex: -1 }).focus();
});
byId("picture").addEventListener("pointerover", (event) => light(event.target));
byId("picture").addEventListener("pointerleave", () => light(null));
new ResizeObserver(drawArrows).observe(byId("picture"));
addEventListener("hashchange", followAddress);
byId("unread").textContent = graph.unread ? `Part of the cluster is unknown. Not read: ${graph.unread.join("; ")}` : "";
followAddress();
