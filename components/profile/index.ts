export { renderProfile } from './page.js';
export { type Preview, preview } from './preview.js';
export { type ColumnProfile, type Profile, type ProfileOptions, profile } from './profile.js';
