// Puts the build's own notice, and a warning once the build is old, above every page.
(() => {
  "use strict";
  const STALE_DAYS = 60;
  const days = Math.floor((Date.now() - Date.parse(fwguideBuild.date)) / 86400000);
  const stale = `This site was built ${days} days ago, on ${fwguideBuild.date}. Newer releases of the frameworks may behave differently.`;
  for (const textContent of [days > STALE_DAYS && stale, fwguideBuild.notice].filter(Boolean)) {
    const notice = Object.assign(document.createElement("p"), { className: "fw-notice fw-build", textContent });
    document.querySelector("article").prepend(notice);
  }
})();
