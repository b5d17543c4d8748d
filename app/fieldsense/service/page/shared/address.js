// What the page shows is kept in its address, so that a bookmark, a reload or Back returns to it.

export const inAddress = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
export const linkTo = (place) => `#${new URLSearchParams(place)}`;

export function goTo(place) {
  location.hash = linkTo(place);
}
