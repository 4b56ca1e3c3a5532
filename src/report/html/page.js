// Names come from the target, so this script moves text only through textContent.
"use strict";

const NARROW_PERCENT = 2.5;

const all = (parent, selector) => [...parent.querySelectorAll(selector)];
const byName = new Intl.Collator("en", { numeric: true });

function matches(text, input) {
	return text.toLowerCase().includes(input.value.trim().toLowerCase());
}

function isText(cell) {
	return cell?.matches("th, .text");
}

// A missing figure sorts last in either direction.
function compareCells(a, b, direction) {
	if (isText(a))
		return direction * byName.compare(a.textContent, b.textContent);
	if (!a.dataset.value || !b.dataset.value)
		return !a.dataset.value - !b.dataset.value;
	return direction * (a.dataset.value - b.dataset.value);
}

function sortBy(table, heading) {
	const column = heading.cellIndex;
	const before = heading.getAttribute("aria-sort");
	const body = table.tBodies[0];
	const ascending = before ? before === "descending" : isText(body.rows[0]?.cells[column]);

	all(table, "[aria-sort]").forEach(other => other.removeAttribute("aria-sort"));
	heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
	body.append(...[...body.rows].sort((a, b) => compareCells(a.cells[column], b.cells[column], ascending ? 1 : -1)));
}

function showMode(table, controls, chosen) {
	for (const button of all(controls, ".modes button"))
		button.setAttribute("aria-pressed", button === chosen);
	for (const heading of all(table, "[data-modes]"))
		for (const row of table.rows)
			row.cells[heading.cellIndex].hidden = !heading.dataset.modes.includes(chosen.textContent);
}

function setUpTable(table) {
	const controls = table.parentElement.previousElementSibling;
	const filter = controls.querySelector("input");

	for (const heading of table.tHead.rows[0].cells)
		heading.addEventListener("click", () => sortBy(table, heading));
	for (const button of all(controls, ".modes button"))
		button.addEventListener("click", () => showMode(table, controls, button));
	for (const name of all(table, "tbody th"))
		name.title ||= name.textContent;
	for (const cell of all(table, "td:not([title], .text)"))
		cell.title = table.rows[0].cells[cell.cellIndex].dataset.reason;
	filter.addEventListener("input", () => {
		for (const row of table.tBodies[0].rows)
			row.hidden = ![...row.cells].filter(isText).flatMap(cell => [cell.textContent, cell.title])
				.some(text => matches(text, filter));
	});
	showMode(table, controls, controls.querySelector("[aria-pressed=true]"));
}

function setUpTimeline(timeline) {
	const edges = timeline.dataset.edges.split(" ").map(Number);
	const tracks = all(timeline, ".track");
	const outputs = all(timeline, "output");
	const wholeRun = outputs.map(output => output.textContent);

	function show(stretch) {
		const percent = edge => `${100 * edges[edge] / edges.at(-1)}%`;

		timeline.style.setProperty("--from", stretch < 0 ? "0%" : percent(stretch));
		timeline.style.setProperty("--to", stretch < 0 ? "0%" : percent(stretch + 1));
		tracks.forEach((track, i) => {
			outputs[i].textContent = stretch < 0 ? wholeRun[i] : track.dataset.readings?.split(" ")[stretch] ??
				`${edges[stretch].toFixed(1)}–${edges[stretch + 1].toFixed(1)} s`;
		});
	}

	timeline.addEventListener("pointermove", event => {
		const box = timeline.querySelector("svg").getBoundingClientRect();
		const seconds = edges.at(-1) * (event.clientX - box.left) / box.width;

		show(edges.findIndex(edge => edge > seconds) - 1);
	});
	timeline.addEventListener("pointerleave", () => show(-1));
}

// The frames come each before those that it calls, so a frame's caller is the last one that is higher up.
function readFrames(graph) {
	const path = [];

	return [...graph.children].map(element => {
		const [x, y, width] = ["x", "y", "width"].map(name => parseFloat(element.getAttribute(name)));

		while (path.length && path.at(-1).y >= y)
			path.pop();
		path.push({ element, x, y, width, caller: path.at(-1), name: element.textContent });
		return path.at(-1);
	});
}

function isWithin(frame, isWanted) {
	while (frame && !isWanted(frame))
		frame = frame.caller;
	return Boolean(frame);
}

function zoom(frames, focus) {
	for (const frame of frames) {
		const inside = isWithin(frame, other => other === focus);
		const above = !inside && isWithin(focus, other => other === frame);
		const width = inside ? 100 * frame.width / focus.width : 100;

		frame.element.classList.toggle("outside", !inside && !above);
		frame.element.classList.toggle("above", above);
		frame.element.classList.toggle("narrow", width < NARROW_PERCENT);
		frame.element.setAttribute("x", `${inside ? 100 * (frame.x - focus.x) / focus.width : 0}%`);
		frame.element.setAttribute("width", `${width}%`);
	}
}

// Gives the share of the time that is in or below a match, counted once.
function highlight(frames, input) {
	const searching = input.value.trim() !== "";

	for (const frame of frames) {
		frame.found = searching && Boolean(frame.caller) && matches(frame.name, input);
		frame.element.classList.toggle("faded", searching && !frame.found);
	}
	return frames.filter(frame => frame.found && !isWithin(frame.caller, other => other.found))
		.reduce((sum, frame) => sum + frame.width, 0);
}

function setUpFlameGraph(graph) {
	const section = graph.closest("section");
	const [search, reset, status] = ["input", "button", "output"].map(name => section.querySelector(name));
	const frames = readFrames(graph);
	const frameAt = event => frames.find(frame => frame.element === event.target.closest("svg"));
	let resting;

	function zoomTo(frame) {
		zoom(frames, frame);
		reset.disabled = frame === frames[0];
	}

	function describe(frame) {
		const { seconds, module } = frame?.element.dataset ?? {};

		status.textContent = frame ? `${frame.width.toFixed(1)}% · ${seconds} s · ${frame.name} ${module}` : resting;
	}

	function searchAgain() {
		const share = highlight(frames, search);

		resting = search.value.trim() ? `${share.toFixed(1)}% of the time is in or below a match` :
			"Click a frame to zoom in, and Esc to zoom out";
		describe();
	}

	graph.addEventListener("click", event => frameAt(event) && zoomTo(frameAt(event)));
	graph.addEventListener("pointerover", event => describe(frameAt(event)));
	graph.addEventListener("pointerleave", () => describe());
	reset.addEventListener("click", () => zoomTo(frames[0]));
	document.addEventListener("keydown", event => event.key === "Escape" && zoomTo(frames[0]));
	search.addEventListener("input", searchAgain);
	searchAgain();
}

all(document, "table.rows").forEach(setUpTable);
all(document, ".timeline").forEach(setUpTimeline);
all(document, ".flames").forEach(setUpFlameGraph);
all(document, ".controls").forEach(controls => { controls.hidden = false; });
